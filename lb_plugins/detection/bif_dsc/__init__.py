"""YOLOv8n_BiF_DSC, from A New Method for Non-Destructive Identification and Tracking of Multi-Object
Behaviors in Beef Cattle Based on Deep Learning.

Checkpoints pickle the paths and attribute names of the classes in this folder: they must not change.
"""
