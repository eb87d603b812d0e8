# S_ConvNeXt, the calf paper's comparison. Any timm model will do as `name`, and its weights as `pretrained`.
_base_ = ["st_mamba_config.py"]

batch_size = 1
model = {"backbone": {"type": "TimmBackbone", "name": "convnext_tiny", "pretrained": None}}
