"""A scan along a minimum spanning tree of the pixels, in which every pixel hears from every other."""

from lb_plugins.ops.tree_scan.op import spanning_tree, tree_scan
from lb_plugins.ops.tree_scan.reference import tree_scan_reference

__all__ = ["spanning_tree", "tree_scan", "tree_scan_reference"]
