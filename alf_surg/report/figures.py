"""Figures of timelines and their scores. None shows a frame."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MultipleLocator
from numpy.typing import NDArray

from alf_surg.core.timeline import Timeline, clock
from alf_surg.report.canvas import FAINT, INK, add_legend, canvas
from alf_surg.report.colours import phase_colours

TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)


def draw_timelines(
    rows: Mapping[str, Timeline], path: str | os.PathLike[str], phases: Sequence[str] | None = None
) -> None:
    """One ribbon a timeline, under its caption's name, on a shared clock. Unlabelled time is pale grey."""
    named = [*(phases or ()), *(phase for row in rows.values() for phase in row.phases)]
    shown = [segment.phase for row in rows.values() for segment in row]
    colours = phase_colours(list(dict.fromkeys(named + shown)))
    with canvas(path, 9, 0.4 + 0.42 * len(rows)) as figure:
        axes = figure.subplots()
        ends = {
            row.video: max(other.end for other in rows.values() if other.video == row.video) for row in rows.values()
        }
        for place, row in enumerate(rows.values()):
            band = (place - 0.36, 0.72)
            axes.broken_barh([(0, ends[row.video])], band, color=FAINT, linewidth=0)
            spans = [(segment.start, segment.duration) for segment in row]
            axes.broken_barh(
                spans, band, color=[colours[segment.phase] for segment in row], linewidth=0, antialiased=False
            )
        axes.set_yticks(range(len(rows)), list(rows))
        axes.set_ylim(len(rows) - 0.45, -0.45)
        axes.tick_params(axis="y", length=0, pad=8)
        axes.spines["left"].set_visible(False)
        show_clock(axes, 0, max(ends.values()))
        add_legend(figure, {phase: colour for phase, colour in colours.items() if phase in shown})


def show_clock(axes: Axes, start: float, end: float) -> None:
    """Make the horizontal axis a clock, with about eight round times on it."""
    step = next((seconds for seconds in TICK_SECONDS if end - start <= 9 * seconds), (end - start) / 8)
    axes.set_xlim(start, max(end, start + 1))
    axes.xaxis.set_major_locator(MultipleLocator(step))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: clock(seconds)))


def draw_confusion(
    counts: NDArray[np.float64], phases: Sequence[str], path: str | os.PathLike[str], title: str = ""
) -> None:
    """Where each true phase's time went, in percent. `counts` has true phases as rows."""
    totals = counts.sum(axis=1, keepdims=True)
    shares = 100 * counts[:, : len(phases)] / np.where(totals > 0, totals, 1)
    side = 2.4 + 0.42 * len(phases)
    with canvas(path, side + 0.3, side) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Greys", vmin=0, vmax=115)
        for row, column in np.argwhere(shares >= 0.5):
            share = shares[row, column]
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", color="white" if share > 55 else INK)
        places, colours = np.arange(len(phases)), list(phase_colours(phases).values())
        axes.barh(places, 0.2, 0.94, left=-0.75, color=colours)
        axes.bar(places, 0.2, 0.94, bottom=len(phases) - 0.45, color=colours)
        axes.set_xticks(places, phases, rotation=40, ha="right", rotation_mode="anchor", color=INK)
        axes.set_yticks(places, phases)
        axes.set(xlim=(-0.75, len(phases) - 0.5), ylim=(len(phases) - 0.25, -0.5))
        axes.set(xlabel="Predicted", ylabel="True", title=title)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
