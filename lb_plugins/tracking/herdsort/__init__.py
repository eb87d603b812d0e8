"""herdsort, our tracker for closed pens."""
