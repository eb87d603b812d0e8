# For `yolo track tracker=herdsort.yaml`. To change a setting, put a copy in the working directory.
tracker_type: herdsort
animals: # How many the pen holds. Estimated when left empty.
reid: # Path of ReID weights.
frame_rate: 30 # Assumed for sources that have none, such as pictures.
