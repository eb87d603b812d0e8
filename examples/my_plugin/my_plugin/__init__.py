"""An example plugin: a layer and a tracker."""
