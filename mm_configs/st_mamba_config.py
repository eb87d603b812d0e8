# S_T_Mamba: 29,002,405 parameters at 5 classes. AdamW and the 100-epoch step are our reading of the paper.
_base_ = ["_base_/clips.py"]

clip_length = 20
sampling = "random"  # In training; "uniform" is the paper's comparison. Evaluation is always uniform.
batch_size = 8  # Keep it at 4 or more: BatchNorm over the frames of one clip would erase what they share.
clips_per_update = 32
model = {
    "type": "ClipRecognizer",
    "backbone": {"type": "TreeMamba"},
    # Training takes the number of classes from classes.txt.
    "cls_head": {"type": "ConsensusHead", "num_classes": 5},
}
train_cfg = {"type": "EpochBasedTrainLoop", "max_epochs": 250, "val_interval": 1}
optim_wrapper = {
    "optimizer": {"type": "AdamW", "lr": 1e-3, "weight_decay": 0.05},
    "paramwise_cfg": {"flat_decay_mult": 0},  # No decay of norms, biases, A_log and D.
}
param_scheduler = {"type": "StepLR", "step_size": 100, "gamma": 0.1}
