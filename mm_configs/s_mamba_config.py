# S_Mamba, the calf paper's comparison: the same network with a plain scan, row by row, in place of the tree.
_base_ = ["st_mamba_config.py"]

model = {"backbone": {"tree": False}}
