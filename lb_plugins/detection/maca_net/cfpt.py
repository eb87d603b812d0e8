"""The Cross-layer Feature Pyramid Transformer (MACA-Net, section 2.7), which replaces YOLOv8's neck."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from lb_plugins.detection.layers import GELU, ChannelNorm, depthwise, gelu, require_halving

FACTORS = (4, 2, 1)  # The sides of P3, P4 and P5, in P5 cells.
HEADS = 4


class CFPT(nn.Module):
    """Brings P3, P4 and P5 to one width, then lets them attend to each other by channel and by place."""

    def __init__(self, widths: list[int], width: int, *, cca: bool = True, csa: bool = True) -> None:
        super().__init__()
        if isinstance(widths, int) or len(widths) != len(FACTORS):
            raise ValueError("CFPT needs three inputs, finest first, each half the size of the one before")
        self.lateral = nn.ModuleList(Conv(source, width) for source in widths)
        self.blocks = nn.Sequential(*(kind(width) for kind, wanted in ((CCA, cca), (CSA, csa)) if wanted))

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        require_halving("CFPT", levels)
        levels = [lateral(x) for lateral, x in zip(self.lateral, levels, strict=True)]
        return [x + y for x, y in zip(levels, self.blocks(levels), strict=True)]


class LevelLayers(nn.Module):
    """What one level does by itself, before and after the shared attention."""

    def __init__(self, width: int) -> None:
        super().__init__()
        inner = HEADS * max(1, width // (4 * HEADS))
        self.position = depthwise(width)
        self.qkv = nn.Conv2d(width, 3 * inner, 1)
        self.out_proj = nn.Sequential(nn.Conv2d(inner, width, 1), ChannelNorm(width))
        self.second_position = depthwise(width)
        self.mlp = nn.Sequential(
            ChannelNorm(width), nn.Conv2d(width, 2 * width, 1), GELU(), nn.Conv2d(2 * width, width, 1)
        )

    def before(self, x: Tensor) -> Tensor:
        return x + gelu(self.position(x))

    def after(self, x: Tensor, attended: Tensor) -> Tensor:
        x = x + self.out_proj(attended.to(x.dtype).contiguous(memory_format=torch.channels_last))
        x = x + gelu(self.second_position(x))
        return x + self.mlp(x)


class CrossLayerBlock(nn.Module):
    """Cosine attention among the tokens that all levels contribute to a group.

    A subclass says how a level is cut into overlapping windows of tokens, and how those are put back.
    """

    WINDOWS: tuple[int, ...]
    NO_WEIGHT_DECAY = ("position_bias", "level_bias")

    def __init__(self, width: int) -> None:
        super().__init__()
        self.levels = nn.ModuleList(LevelLayers(width) for _ in FACTORS)
        table = torch.empty((2 * self.WINDOWS[0] - 1) ** 2, HEADS)
        self.position_bias = nn.Parameter(nn.init.trunc_normal_(table, std=0.02))
        self.level_bias = nn.Parameter(torch.zeros(len(FACTORS), HEADS))

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        layers: list[LevelLayers] = list(self.levels)  # type: ignore[arg-type]
        levels = [own.before(x) for own, x in zip(layers, levels, strict=True)]
        qkv = [own.qkv(x) for own, x in zip(layers, levels, strict=True)]
        with torch.autocast(levels[0].device.type, enabled=False):
            attended = self.attend([x.float() for x in qkv])
        return [own.after(x, y) for own, x, y in zip(layers, levels, attended, strict=True)]

    def attend(self, qkv: list[Tensor]) -> list[Tensor]:
        """From each level's stacked queries, keys and values to its attention output."""
        raise NotImplementedError

    def interpolation(self, coordinates: Tensor) -> Tensor:
        """(query, key, table row) weights that read a table linearly at each coordinate difference."""
        side = self.WINDOWS[0]
        rows = torch.arange(1 - side, side, device=coordinates.device)
        return (1 - ((coordinates[:, None] - coordinates)[..., None] - rows).abs()).clamp(min=0)

    def coordinates(self) -> list[Tensor]:
        """Each level's window positions, stretched to the largest window."""
        device = self.level_bias.device
        return [(torch.arange(s, device=device) - s // 2) * (self.WINDOWS[0] / s) for s in self.WINDOWS]

    def key_level_bias(self, counts: list[int]) -> Tensor:
        """(head, 1, key), given how many tokens each level has."""
        rows = [bias.expand(count, -1) for bias, count in zip(self.level_bias.float(), counts, strict=True)]
        return torch.cat(rows).t()[:, None]


class CCA(CrossLayerBlock):
    """Cross-layer Channel-wise Attention: a group is a channel, a token one sub-pixel of every P5 cell."""

    WINDOWS = (17, 5, 1)

    def attend(self, qkv: list[Tensor]) -> list[Tensor]:
        batch, _, rows, columns = qkv[-1].shape
        tokens = []
        for x, f in zip(qkv, FACTORS, strict=True):
            x = x.reshape(batch, 3, -1, rows, f, columns, f).permute(1, 0, 2, 4, 6, 3, 5)
            x = x.reshape(3, batch, -1, f * f, rows * columns)
            if f > 1:  # The window starts with the last sub-pixel of the channel before.
                tokens.append(F.pad(x[:, :, :-1, -1:], (0, 0, 0, 0, 1, 0)))
            tokens.append(x)
        q, k, v = torch.cat(tokens, 3).unflatten(2, (HEADS, -1))
        scores = F.normalize(q, dim=-1) @ F.normalize(k, dim=-1).transpose(-1, -2) + self.bias()[:, None]
        outputs = []
        for y, f in zip((scores.softmax(-1) @ v).flatten(1, 2).split(self.WINDOWS, 2), FACTORS, strict=True):
            y = _fold(y, f * f).reshape(batch, -1, f, f, rows, columns).permute(0, 4, 2, 5, 3, 1)
            outputs.append(y.reshape(batch, rows * f, columns * f, -1).permute(0, 3, 1, 2))
        return outputs

    def bias(self) -> Tensor:
        """(head, query, key). The table's other rows are never read; the published model has them too."""
        weights = self.interpolation(torch.cat(self.coordinates()))
        table = self.position_bias[: weights.shape[-1]].float()
        return (weights @ table).permute(2, 0, 1) + self.key_level_bias(list(self.WINDOWS))


class CSA(CrossLayerBlock):
    """Cross-layer Spatial-wise Attention: a group is a P5 cell, a token a pixel in or just before it."""

    WINDOWS = (5, 3, 1)

    def attend(self, qkv: list[Tensor]) -> list[Tensor]:
        batch, _, rows, columns = qkv[-1].shape
        pixels = torch.cat([x.permute(0, 2, 3, 1).flatten(1, 2) for x in qkv], 1)
        q, k, v = pixels.unflatten(2, (3, HEADS, -1)).unbind(2)
        pixels = torch.stack([F.normalize(q, dim=-1), F.normalize(k, dim=-1), v], 2)
        # One more, zero pixel stands for all padding.
        pixels = F.pad(pixels, (0, 0, 0, 0, 0, 0, 0, 1))
        windows = self.windows(rows, columns, pixels.device)
        q, k, v = (
            pixels.index_select(1, windows.flatten())
            .unflatten(1, windows.shape)
            .flatten(0, 1)
            .permute(2, 0, 3, 1, 4)
        )
        # Cosines are bounded, so softmax needs no search for each row's maximum. That halves its time.
        bias = self.bias().transpose(1, 2)
        weights = (k @ q.transpose(2, 3)).add_((bias - bias.amax(1, keepdim=True)).contiguous()).exp_()
        y = v.transpose(2, 3) @ weights / weights.sum(2, keepdim=True)
        levels, outputs = y.flatten(1, 2).transpose(1, 2).split([s * s for s in self.WINDOWS], 1), []
        for x, side, f in zip(levels, self.WINDOWS, FACTORS, strict=True):
            x = x.reshape(batch, rows, columns, side, side, -1).transpose(2, 3)
            x = _fold(x.reshape(batch * rows * side, columns, side, -1), f)
            x = _fold(x.reshape(batch, rows, side, -1), f)
            outputs.append(x.reshape(batch, rows * f, columns * f, -1).permute(0, 3, 1, 2))
        return outputs

    def windows(self, rows: int, columns: int, device: torch.device) -> Tensor:
        """(cell, token) indices into all levels' pixels; padding points just past them."""
        padding = rows * columns * sum(f * f for f in FACTORS)
        windows, first = [], 0
        for side, f in zip(self.WINDOWS, FACTORS, strict=True):
            offsets = torch.arange(f - side, f, device=device)
            y = (torch.arange(rows, device=device)[:, None] * f + offsets)[:, None, :, None]
            x = (torch.arange(columns, device=device)[:, None] * f + offsets)[None, :, None, :]
            index = torch.where((y < 0) | (x < 0), padding, first + y * (columns * f) + x)
            windows.append(index.reshape(-1, side * side))
            first += rows * columns * f * f
        return torch.cat(windows, 1)

    def bias(self) -> Tensor:
        """(head, query, key), read bilinearly from the table."""
        grids = [torch.stack(torch.meshgrid(axis, axis, indexing="ij")) for axis in self.coordinates()]
        y, x = torch.cat([grid.flatten(1) for grid in grids], 1)
        weights = (self.interpolation(y)[..., None] * self.interpolation(x)[..., None, :]).flatten(2)
        by_position = (weights @ self.position_bias.float()).permute(2, 0, 1)
        return by_position + self.key_level_bias([side * side for side in self.WINDOWS])


def _fold(windows: Tensor, stride: int) -> Tensor:
    """In (·, window, token, ·), add each window's extra, first token to the last of the window before.

    `index_add` would be shorter, but is exported to ONNX as an overwrite.
    """
    if stride == 1:
        return windows
    return windows[:, :, 1:] + F.pad(windows[:, 1:, :1], (0, 0, stride - 1, 0, 0, 1))
