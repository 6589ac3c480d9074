"""The one look of every figure, and how it is saved."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from alf_surg.core.atomic import atomic_path

INK, MUTED, FAINT = "#1f2933", "#616e7c", "#eef1f4"
STYLE = {
    "text.parse_math": False,  # a `$` in a phase's name stays a `$`
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#cbd2d9",
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": "#cbd2d9",
    "ytick.color": "#cbd2d9",
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "savefig.dpi": 150,
}


@contextmanager
def canvas(path: str | os.PathLike[str] | None, width: float, height: float) -> Iterator[Figure]:
    """A figure of that many inches, saved when the block ends in the format that the path's suffix names."""
    with style.context(["default", STYLE]):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        if path is not None:
            with atomic_path(path) as draft:
                figure.savefig(draft)


def add_legend(figure: Figure, colors: Mapping[str, str]) -> None:
    """Name the colours underneath, in as many columns as fit."""
    column_width = 0.45 + 0.068 * max(map(len, colors), default=0)
    columns = max(1, int(figure.get_figwidth() / column_width))
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.2 * -(-len(colors) // columns))
    swatches = [Patch(color=color) for color in colors.values()]
    figure.legend(swatches, list(colors), loc="outside lower center", ncols=columns, handlelength=1, handleheight=1)
