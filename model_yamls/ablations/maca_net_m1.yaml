# MACA-Net's Table 9: M1.

nc: 4 # Training takes the number from the dataset.
scales: # depth, width, largest width
  n: [0.33, 0.25, 1024]

# from, repeats, layer, arguments
backbone:
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 3, MGLE, [{lrb: false, ampa: false, gate: true}]]
  - [-1, 1, Conv, [256, 3, 2]]
  - [-1, 6, MGLE, [{lrb: false, ampa: false, gate: true}]] # 4
  - [-1, 1, Conv, [512, 3, 2]]
  - [-1, 6, MGLE, [{lrb: false, ampa: false, gate: true}]] # 6
  - [-1, 1, Conv, [1024, 3, 2]]
  - [-1, 3, MGLE, [{lrb: false, ampa: false, gate: true}]]
  - [-1, 1, SPPF, [1024, 5]] # 9

head:
  - [[4, 6, 9], 1, CFPT, [256]] # 10
  - [10, 1, PyramidLevel, [0]] # 11
  - [10, 1, PyramidLevel, [1]] # 12
  - [10, 1, PyramidLevel, [2]] # 13
  - [[11, 12, 13], 1, Detect, [nc]]
