"""A detector layer."""

from torch import Tensor, nn


class GatedConv(nn.Module):
    """A convolution, half of whose channels gate the other half."""

    def __init__(self, input_width: int, width: int, kernel: int = 3) -> None:
        super().__init__()
        self.conv = nn.Conv2d(input_width, 2 * width, kernel, padding=kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(2 * width)

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.glu(self.norm(self.conv(x)), dim=1)
