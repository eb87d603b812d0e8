# MACA-Net's training: yolo train cfg=maca_net_recipe.yaml data=data.yaml
model: maca_net.yaml
imgsz: 416
epochs: 200
batch: 64
optimizer: SGD
lr0: 0.01 # Ours: the paper gives none.
lrf: 0.01
momentum: 0.937
weight_decay: 0.0005
iou: 0.7
# The paper names mosaic, mixup, perspective and HSV, but no amounts. These two are off by default.
mixup: 0.1
perspective: 0.0005
