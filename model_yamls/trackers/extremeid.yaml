# For `yolo track tracker=extremeid.yaml`. To change a setting, put a copy in the working directory.
tracker_type: extremeid
animals: # Caps the number of identities.
reid: # Path of ReID weights.
frame_rate: 30 # Assumed for sources that have none, such as pictures.
secondary_iou: true
extreme_id: true
max_age: 30 # frames
min_score: 0.3
