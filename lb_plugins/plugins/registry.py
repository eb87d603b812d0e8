"""Finds the installed plugins and keeps each one's faults to itself."""

import logging
import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import pluggy

from lb_plugins.errors import InputError, describe
from lb_plugins.plugins import hookspecs

KINDS: dict[str, tuple[str, type]] = {
    "layer": ("lb_layers", hookspecs.Layer),
    "model file": ("lb_model_files", Path),
    "recognizer part": ("lb_recognizer_parts", hookspecs.RecognizerPart),
    "tracker": ("lb_trackers", str),
    "ReID backbone": ("lb_reid_backbones", hookspecs.ReidBackbone),
}


@dataclass(frozen=True)
class Offer:
    """One thing that a plugin provides; `spec` is what its hook returned under `name`."""

    kind: str
    name: str
    spec: Any
    plugin: str

    def load(self) -> Any:
        """Import the class or function on offer."""
        target = getattr(self.spec, "target", self.spec)
        try:
            return pkgutil.resolve_name(target)
        except Exception as error:
            raise InputError(
                f"Plugin {self.plugin} cannot load its {self.kind} {self.name!r} from {target}: "
                f"{describe(error)}. Update or uninstall that plugin."
            ) from error


class Registry:
    """Everything on offer, by kind and name, and one message for each plugin that is broken or clashes."""

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.offers: dict[str, dict[str, Offer]] = {kind: {} for kind in KINDS}
        self.problems: list[str] = []
        # Ours go first, so that installing a plugin never changes what a published name means.
        for point in sorted(points, key=lambda point: (_package(point) != "lb-plugins", _label(point))):
            try:
                offers = _offers(point)
            except (Exception, SystemExit) as error:
                self.problems.append(
                    f"Plugin {_label(point)} is broken and was skipped: {describe(error)}. "
                    "Update or uninstall it."
                )
            else:
                self._add(offers)

    def _add(self, offers: list[Offer]) -> None:
        clashes = []
        for offer in offers:
            holder = self.offers[offer.kind].setdefault(offer.name, offer)
            if holder is not offer:
                clashes.append(f"the {offer.kind} {offer.name!r} stays that of {holder.plugin}")
        if clashes:
            self.problems.append(
                f"Plugin {offers[0].plugin} uses names that are taken: {'; '.join(clashes)}."
            )

    def find(self, kind: str, name: str) -> Offer:
        """Return the offer of that name, or say which there are."""
        if name not in self.offers[kind]:
            raise InputError(f"There is no {kind} {name!r}. Installed: {', '.join(self.offers[kind])}.")
        return self.offers[kind][name]


@cache
def installed() -> Registry:
    """The plugins of this environment. Their problems are logged once."""
    registry = Registry(entry_points(group=hookspecs.GROUP))
    for problem in registry.problems:
        logging.getLogger("lb_plugins").warning("lb-plugins: %s", problem)
    return registry


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


def _label(point: EntryPoint) -> str:
    return f"{point.name} ({_package(point)})"


def _offers(point: EntryPoint) -> list[Offer]:
    """Call one plugin's hooks under a manager of its own, so that a fault reaches no other plugin."""
    manager = pluggy.PluginManager(hookspecs.GROUP)
    manager.add_hookspecs(hookspecs)
    manager.register(point.load(), point.name)
    manager.check_pending()
    offers = []
    for kind, (hook, expected) in KINDS.items():
        for answer in getattr(manager.hook, hook)():
            if not isinstance(answer, dict) or not all(
                isinstance(name, str) and isinstance(spec, expected) for name, spec in answer.items()
            ):
                raise TypeError(f"{hook} must return a dict of name to {expected.__name__}")
            offers += [Offer(kind, name, spec, _label(point)) for name, spec in answer.items()]
    for offer in offers:
        if isinstance(offer.spec, Path) and not offer.spec.is_file():
            raise FileNotFoundError(offer.spec)
    return offers
