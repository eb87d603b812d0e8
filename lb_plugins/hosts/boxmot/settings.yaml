# What BoxMOT takes as the defaults of every plugin tracker. Other keys in a --tracker-config go to the tracker.
animals:
  default: null
frame_rate:
  default: 30
use_embeddings:
  default: false
