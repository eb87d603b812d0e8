# TSN, the pangolin paper's comparison: plain ResNet-50 on three frames. 23,520,326 parameters.
_base_ = ["pbatn_config.py"]

clip_length = 3
batch_size = 8
model = {
    "backbone": {
        "_delete_": True,
        "type": "TimmBackbone",
        "name": "resnet50",
        "pretrained": "resnet50.a1_in1k",
    }
}
