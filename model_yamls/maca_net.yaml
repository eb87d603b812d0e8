# MACA-Net: YOLOv8n with MGLE blocks in place of C2f, and CFPT in place of the neck.
# 1,620,880 parameters once fused, at 4 classes.

nc: 4 # Training takes the number from the dataset.
scales:
  n: [0.33, 0.25, 1024] # depth, width, largest width

# from, repeats, layer, arguments
backbone:
  - [-1, 1, Conv, [64, 3, 2]] # 0: P1
  - [-1, 1, Conv, [128, 3, 2]] # 1: P2
  - [-1, 3, MGLE, []]
  - [-1, 1, Conv, [256, 3, 2]] # 3: P3
  - [-1, 6, MGLE, []]
  - [-1, 1, Conv, [512, 3, 2]] # 5: P4
  - [-1, 6, MGLE, []]
  - [-1, 1, Conv, [1024, 3, 2]] # 7: P5
  - [-1, 3, MGLE, []]
  - [-1, 1, SPPF, [1024, 5]] # 9

head:
  - [[4, 6, 9], 1, CFPT, [256]] # 10
  - [10, 1, PyramidLevel, [0]]
  - [10, 1, PyramidLevel, [1]]
  - [10, 1, PyramidLevel, [2]]
  - [[11, 12, 13], 1, Detect, [nc]]
