"""The tracker and the ReID network of: A New Method for Non-Destructive Identification and Tracking of
Multi-Object Behaviors in Beef Cattle Based on Deep Learning.
"""
