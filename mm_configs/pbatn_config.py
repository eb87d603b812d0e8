# PBATn: 22,700,654 parameters at 6 classes. The paper gives no training recipe, so this one is ours.
_base_ = ["_base_/clips.py"]

sampling = "segments"  # In training. Evaluation always takes the middle of each segment.
model = {
    "type": "ClipRecognizer",
    "backbone": {"type": "PBATn", "shift": "both", "pretrained": "resnet50.a1_in1k"},
    # Training takes the number of classes from classes.txt.
    "cls_head": {"type": "ConsensusHead", "num_classes": 6, "dropout": 0.5},
}
train_cfg = {"type": "EpochBasedTrainLoop", "max_epochs": 50, "val_interval": 1}
optim_wrapper = {
    "optimizer": {"type": "SGD", "lr": 0.01, "momentum": 0.9, "weight_decay": 1e-4},
    "clip_grad": {"max_norm": 20},
}
param_scheduler = {"type": "MultiStepLR", "milestones": [20, 40], "gamma": 0.1}
