# The cattle paper's ReID recipe: the defaults of `boxmot train-reid --model resnet18_reid`.
imgsz: [256, 256]
epochs: 100
batch_size: 32
lr: 0.001
weight_decay: 0.000001
# The paper is silent on these.
loss: triplet
margin: 0.3
p_ids: 8
k_instances: 4
label_smooth: 0.0
center_loss_weight: 0.0
warmup_epochs: 0
backbone_freeze_epochs: 0
random_patch: false
