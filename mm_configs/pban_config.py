# PBAn, the pangolin paper's comparison: no temporal shift, and a GRU over the frames. 31,354,478 parameters.
_base_ = ["pbatn_config.py"]

model = {"backbone": {"shift": None}, "cls_head": {"type": "GRUHead"}}
