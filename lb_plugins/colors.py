"""The color of each behavior, the same in the report and the annotated video."""

from itertools import cycle

# Okabe and Ito's palette, then Tol's muted one: both are readable with color blindness.
_PALETTE = (
    "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #f0e442 #332288 "
    "#117733 #882255 #999933 #44aa99 #aa4499 #ddcc77 #88ccee #cc6677"
)
NO_BEHAVIOR = "#c4c7cc"


def behavior_colors(behaviors: list[str]) -> dict[str, str]:
    return dict(zip(behaviors, cycle(_PALETTE.split()), strict=False))
