"""What a plugin imports: `hookimpl`, and the types that its hooks return."""

from lb_plugins.plugins.hookspecs import Layer, RecognizerPart, ReidBackbone, hookimpl

__all__ = ["Layer", "RecognizerPart", "ReidBackbone", "hookimpl"]
