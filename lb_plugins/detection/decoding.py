"""From what a YOLO head returns for a picture to rows of box, score and class, in a traceable form."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn
from ultralytics.nn.modules import Conv


def all_rows(head: Any, outputs: tuple[Any, ...]) -> Tensor:
    """With the boxes that the head decoded itself."""
    rows = (outputs[0][0] if isinstance(outputs[0], tuple) else outputs[0])[0]  # Masks come beside them.
    if head.end2end:
        return rows[:, :6]
    centers, sizes, by_class = rows[:2], rows[2:4], rows[4 : 4 + head.nc]
    scores, classes = by_class.max(0, keepdim=True)
    return torch.cat([centers - sizes / 2, centers + sizes / 2, scores, classes.float()]).t()


def confident_rows(head: Any, outputs: tuple[Any, ...], least: Tensor) -> Tensor:
    """Those of `all_rows` that score over `least`.

    The stock box branch is run again on those few cells alone, so that a graph can drop its run on all.
    """
    if head.end2end or any(list(map(type, branch)) != [Conv, Conv, nn.Conv2d] for branch in head.cv2):
        rows = all_rows(head, outputs)
        return rows[(rows[:, 4] > least).nonzero()[:, 0]]
    maps, (logits, classes) = outputs[1]["feats"], outputs[1]["scores"][0].max(0)
    levels = torch.stack([logits.sigmoid(), classes.float()], 1).split([x[0, 0].numel() for x in maps])
    found = []
    for branch, x, cells, stride in zip(head.cv2, maps, levels, head.stride.tolist(), strict=True):
        height, width = int(x.shape[2]), int(x.shape[3])
        wanted = (cells[:, 0] > least).float()
        near = F.max_pool2d(wanted.view(1, 1, height, width), 3, 1, 1).flatten()
        at, neighbors = wanted.nonzero()[:, 0], _neighbors(height, width)
        first = _convolve(branch[0], x[0].permute(1, 2, 0).flatten(0, 1), neighbors[near.nonzero()[:, 0]])
        number_in_first = F.pad(near.cumsum(0), (1, 0)).long()
        second = _convolve(branch[1], first, number_in_first[neighbors[at]])
        bins = F.linear(second, branch[2].weight.flatten(1), branch[2].bias).view(-1, 4, head.reg_max)
        sides = bins.softmax(2) @ torch.arange(float(head.reg_max)) if head.reg_max > 1 else bins[..., 0]
        centers = torch.tensor([(x + 0.5, y + 0.5) for y in range(height) for x in range(width)])[at]
        boxes = torch.cat([centers - sides[:, :2], centers + sides[:, 2:]], 1) * stride
        found.append(torch.cat([boxes, cells[at]], 1))
    return torch.cat(found)


def _neighbors(height: int, width: int) -> Tensor:
    """(cell, 9): the cells around each, numbered from 1, with 0 for those outside."""
    numbers = np.pad(np.arange(1, height * width + 1).reshape(height, width), 1)
    return torch.tensor(sliding_window_view(numbers, (3, 3)).reshape(-1, 9))


def _convolve(layer: Any, cells: Tensor, neighbors: Tensor) -> Tensor:
    """A fused 3×3 `Conv`, at the places that have these neighbors."""
    weight = layer.conv.weight.permute(0, 2, 3, 1).flatten(1)
    patches = F.pad(cells, (0, 0, 1, 0))[neighbors].view(-1, weight.shape[1])
    return layer.act(F.linear(patches, weight, layer.conv.bias))
