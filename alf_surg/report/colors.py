"""One colour a phase, the same in figures, reports and the app."""

from collections.abc import Sequence
from functools import cache

from alf_surg.core.procedure import BUILT_IN, Procedure

# Okabe and Ito's seven colours for colour-blind readers, then five of Paul Tol's. Neighbours differ in lightness.
PALETTE = (
    *("#56b4e9", "#0072b2", "#f0e442", "#009e73", "#e69f00", "#cc79a7", "#d55e00"),
    *("#332288", "#ddcc77", "#882255", "#99ddcc", "#666633"),
)


def phase_colors(phases: Sequence[str]) -> dict[str, str]:
    """`#rrggbb` for each phase, by its place in the list. A built-in procedure's phases keep their place there."""
    for procedure in _built_in():
        known = [procedure.find(phase) for phase in phases]
        places = {procedure.names.index(name): None for name in known if name}
        if len(places) == len(phases):
            return {phase: _color(place) for phase, place in zip(phases, places, strict=True)}
    return {phase: _color(place) for place, phase in enumerate(phases)}


@cache
def _built_in() -> list[Procedure]:
    return [Procedure.load(path) for path in BUILT_IN.values()]


def _color(place: int) -> str:
    """Past the palette's end it starts again, by turns lighter and darker."""
    turn, position = divmod(place, len(PALETTE))
    towards, kept = 255 * (turn % 2), 1 / (1 + 0.7 * ((turn + 1) // 2))
    channels = bytes.fromhex(PALETTE[position].removeprefix("#"))
    return "#" + bytes(round(kept * channel + (1 - kept) * towards) for channel in channels).hex()
