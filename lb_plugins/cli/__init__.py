"""Arguments in, one library call, messages out."""
