"""A convolution whose taps lie on a winding line through each pixel."""

from lb_plugins.ops.snake.op import snake_conv
from lb_plugins.ops.snake.reference import snake_conv_reference

__all__ = ["snake_conv", "snake_conv_reference"]
