# MACA-Net's Table 8: YOLOv8n with MGLE.

nc: 4 # Training takes the number from the dataset.
scales: # depth, width, largest width
  n: [0.33, 0.25, 1024]

# from, repeats, layer, arguments
backbone:
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 3, MGLE, []]
  - [-1, 1, Conv, [256, 3, 2]]
  - [-1, 6, MGLE, []] # 4
  - [-1, 1, Conv, [512, 3, 2]]
  - [-1, 6, MGLE, []] # 6
  - [-1, 1, Conv, [1024, 3, 2]]
  - [-1, 3, MGLE, []]
  - [-1, 1, SPPF, [1024, 5]] # 9

head:
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 6], 1, Concat, [1]]
  - [-1, 3, C2f, [512]] # 12
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 4], 1, Concat, [1]]
  - [-1, 3, C2f, [256]] # 15
  - [-1, 1, Conv, [256, 3, 2]]
  - [[-1, 12], 1, Concat, [1]]
  - [-1, 3, C2f, [512]] # 18
  - [-1, 1, Conv, [512, 3, 2]]
  - [[-1, 9], 1, Concat, [1]]
  - [-1, 3, C2f, [1024]] # 21
  - [[15, 18, 21], 1, Detect, [nc]]
