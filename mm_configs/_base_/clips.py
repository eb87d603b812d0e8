# What all recognizer configs share. Each of the first settings is changed here, in a config that builds on
# this one, or by `--cfg-options frame_size=112`; lb-plugins carries it to the model, loaders and pipelines.
data_root = "data/clips"
frame_size = 224
clip_length = 8  # Frames that the network sees.
clip_seconds = None  # The time that they span. By default, the training clips' median length.
batch_size = 2
clips_per_update = 64  # Reached by accumulating batches.

_pack = [{"type": "FormatShape", "input_format": "NCHW"}, {"type": "PackActionInputs"}]
test_pipeline = [{"type": "ReadClip"}, *_pack]
train_dataloader = {
    "num_workers": 2,
    "sampler": {"type": "DefaultSampler", "shuffle": True},
    "dataset": {
        "type": "ClipDataset",
        "ann_file": "train.txt",
        "pipeline": [{"type": "ReadClip", "zoom": 0.15}, {"type": "Flip", "flip_ratio": 0.5}, *_pack],
    },
}
val_dataloader = {
    "num_workers": 2,
    "sampler": {"type": "DefaultSampler", "shuffle": False},
    "dataset": {"type": "ClipDataset", "ann_file": "val.txt", "pipeline": test_pipeline, "test_mode": True},
}
test_dataloader = val_dataloader
val_evaluator = test_evaluator = {"type": "ClipMetric"}
val_cfg, test_cfg = {"type": "ValLoop"}, {"type": "TestLoop"}
del _pack

default_scope = "mmaction"
default_hooks = {
    "logger": {"type": "LoggerHook", "interval": 20},
    "checkpoint": {
        "type": "CheckpointHook",
        "interval": 1,
        "max_keep_ckpts": 1,
        "save_best": "clips/mean_class_accuracy",
        "rule": "greater",
    },
    "clips": {"type": "ClipHook"},
}
visualizer = {"type": "ActionVisualizer", "vis_backends": [{"type": "LocalVisBackend"}]}
auto_scale_lr = {"enable": False}
load_from, resume = None, False
