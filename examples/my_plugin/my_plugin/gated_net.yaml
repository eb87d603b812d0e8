nc: 1 # Training takes the number from the dataset.
width_multiple: 0.5

# from, repeats, layer, arguments
backbone:
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 1, GatedConv, [96, 5]] # GatedConv(64, 48, 5), as widths are scaled

head:
  - [[-1], 1, Detect, [nc]]
