# The YOLO11n variant's two stages: 5 epochs with the pretrained backbone held still, then 150 with all of it.
# yolo train cfg=yolo11n_scsa_wfu_wt_recipe.yaml pretrained=yolo11n.pt data=data.yaml
model: yolo11n_scsa_wfu_wt.yaml
epochs: 155
freeze: 10
freeze_epochs: 5
cos_lr: true
# The rest is ours: the paper's values are not in its text.
thawed_lr_factor: 0.1
imgsz: 640
batch: 16
optimizer: AdamW
lr0: 0.001
warmup_bias_lr: 0.0 # The default suits SGD only.
weight_decay: 0.0005
