"""The only code that patches a host."""
