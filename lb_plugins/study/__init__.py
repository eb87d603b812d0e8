"""Many pens at once, on this machine or on a Ray cluster."""
