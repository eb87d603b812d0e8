"""Builds models that have plugin layers.

Ultralytics' `parse_model` builds the network with a stock stand-in for each plugin row, and with probe rows
at the end. So widths, depths, the activation and string arguments are all worked out by the host. We read
them off, drop the probes and swap the real layers in.
"""

import sys
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from types import ModuleType
from typing import Any

from torch import nn

from lb_plugins.errors import InputError
from lb_plugins.hosts.patching import wrap
from lb_plugins.hosts.ultralytics.safe_load import torch_safe_load
from lb_plugins.plugins.registry import Offer, installed

Parsed = tuple[nn.Sequential, list[int]]


def patch(tasks: ModuleType) -> None:
    wrap(tasks, "parse_model", ["d", "ch", "verbose"], _parse_model)
    wrap(tasks, "torch_safe_load", ["weight", "safe_only"], torch_safe_load)


def _parse_model(original: Callable[..., Parsed], d: dict[str, Any], ch: int, verbose: bool = True) -> Parsed:
    tasks = sys.modules[original.__module__]
    rows = d["backbone"] + d["head"]
    offers = {
        index: installed().find("layer", name)
        for index, (_, _, name, _) in enumerate(rows)
        if not name.startswith(("nn.", "torchvision.")) and not hasattr(tasks, name)
    }
    if not offers:
        return original(d, ch, verbose)

    draft = deepcopy(rows)
    probes: dict[int, list[int]] = {}
    keywords: dict[int, dict[str, Any]] = {}
    for index, offer in offers.items():
        origin, repeats, _, arguments = draft[index]
        arguments, keywords[index] = _split_keywords(arguments)
        inputs = _inputs(index, origin)
        if offer.spec.sets_width and not arguments:
            raise InputError(f"Row {index} of the model: {offer.name} needs its output width as argument.")
        if offer.spec.extends:
            draft[index] = [origin, repeats, offer.spec.extends, list(arguments)]
        else:
            stand_in = ["Conv", arguments[:1]] if offer.spec.sets_width else ["nn.Identity", []]
            draft[index] = [inputs[0], repeats, *stand_in]
        probes[index] = list(range(len(draft), len(draft) + len(inputs)))
        draft += [[source, 1, "Conv", [8]] for source in inputs]
        draft.append([-1, 1, "nn.Identity", arguments])  # The host resolves "nc" and "None" in place.
    only_scale = next(iter(d["scales"])) if len(d.get("scales") or ()) == 1 else None
    settings = {**d, "backbone": draft, "head": [], "scale": d.get("scale") or only_scale}
    layers: list[Any] = list(original(settings, ch, False)[0])

    default_activation = tasks.Conv.default_act
    try:
        for index, offer in offers.items():
            tasks.Conv.default_act = layers[probes[index][0]].act
            widths = [layers[probe].conv.in_channels for probe in probes[index]] if index else [ch]
            origin, arguments = rows[index][0], draft[probes[index][-1] + 1][3]
            width = widths[0] if isinstance(origin, int) else widths
            try:
                layer = _build(offer, layers[index], width, arguments, keywords[index])
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"Row {index} of the model, {offer.name} {rows[index][3]}: {error}"
                ) from error
            layer.i, layer.f, layer.type = index, origin, offer.spec.target.replace(":", ".")
            layer.np = sum(parameter.numel() for parameter in layer.parameters())
            layers[index] = layer
    finally:
        tasks.Conv.default_act = default_activation

    layers = layers[: len(rows)]
    if verbose:
        for layer, row in zip(layers, rows, strict=True):
            tasks.LOGGER.info(f"{layer.i:>3}{layer.f!s:>16}{layer.np:>10}  {layer.type:<50}{row[3]}")
    saved = {source for layer in layers if layer.f != -1 for source in _inputs(layer.i, layer.f)}
    network: Any = nn.Sequential(*layers)
    network.pretrained = []  # See `transfer.py`.
    return network, sorted(saved)


def _inputs(index: int, origin: int | list[int]) -> list[int]:
    """The rows that row `index` reads, counted from the top."""
    sources = [origin] if isinstance(origin, int) else origin
    return [source + index if source < 0 else source for source in sources]


def _split_keywords(arguments: list[Any]) -> tuple[list[Any], dict[str, Any]]:
    return (
        (arguments[:-1], arguments[-1]) if arguments and isinstance(arguments[-1], dict) else (arguments, {})
    )


def _build(
    offer: Offer, stand_in: Any, width: int | list[int], arguments: list[Any], keywords: dict[str, Any]
) -> Any:
    """The real layer, repeated as often as its stand-in was."""
    stand_ins: list[Any] = list(stand_in) if isinstance(stand_in, nn.Sequential) else [stand_in]
    layer = partial(offer.load(), **keywords)
    if offer.spec.extends:
        built = [layer(stock) for stock in stand_ins]
    elif offer.spec.sets_width:
        out = stand_ins[0].conv.out_channels
        built = [layer(out if repeat else width, out, *arguments[1:]) for repeat in range(len(stand_ins))]
    else:
        built = [layer(width, *arguments) for _ in stand_ins]
    return nn.Sequential(*built) if len(built) > 1 else built[0]
