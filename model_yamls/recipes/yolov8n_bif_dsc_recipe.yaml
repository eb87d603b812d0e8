# The cattle detector's training: yolo train cfg=yolov8n_bif_dsc_recipe.yaml data=data.yaml
model: yolov8n_bif_dsc.yaml
imgsz: 640 # Ours: the paper gives none.
epochs: 200
batch: 32
optimizer: SGD
lr0: 0.002
momentum: 0.94
weight_decay: 0.0015
cos_lr: true
