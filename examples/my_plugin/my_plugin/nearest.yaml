# For `yolo track`. The other keys go to the tracker.
tracker_type: nearest
min_score: 0.5
