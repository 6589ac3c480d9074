"""Figures of timelines and their scores. None shows a frame."""

import os
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MultipleLocator
from numpy.typing import NDArray

from alf_surg.core.timeline import Timeline, clock
from alf_surg.report.canvas import FAINT, INK, MUTED, add_legend, canvas
from alf_surg.report.colors import phase_colors
from alf_surg.report.durations import length
from alf_surg.report.html import TICK_STEPS

NOT_PHASES = ("#323f4b", "#7b8794", "#cbd2d9", "#8c6d46", "#d9c3a5")
"""For bars, so that no colour means both a phase and something else."""

Bars = Mapping[str, Mapping[str, tuple[float, float]]]
"""A mean and its deviation, by group and then by series."""


def draw_timelines(
    rows: Mapping[str, Timeline], path: str | os.PathLike[str] | None, phases: Sequence[str] | None = None
) -> Figure:
    """One ribbon a timeline, under its caption's name, on a shared clock. Unlabelled time is pale grey."""
    named = [*(phases or ()), *(phase for row in rows.values() for phase in row.phases)]
    shown = [segment.phase for row in rows.values() for segment in row]
    colors = phase_colors(list(dict.fromkeys(named + shown)))
    with canvas(path, 9, 0.4 + 0.42 * len(rows)) as figure:
        axes = figure.subplots()
        ends = {
            row.video: max(length(other) for other in rows.values() if other.video == row.video)
            for row in rows.values()
        }
        for place, row in enumerate(rows.values()):
            add_ribbon(axes, row, place, ends[row.video], colors)
        axes.set_yticks(range(len(rows)), list(rows))
        axes.set_ylim(len(rows) - 0.45, -0.45)
        axes.tick_params(axis="y", length=0, pad=8)
        axes.spines["left"].set_visible(False)
        show_clock(axes, 0, max(ends.values()))
        add_legend(figure, {phase: color for phase, color in colors.items() if phase in shown})
    return figure


def add_ribbon(axes: Axes, timeline: Timeline, place: float, end: float, colors: Mapping[str, str]) -> None:
    band, spans = (place - 0.36, 0.72), [(segment.start, segment.duration) for segment in timeline]
    axes.broken_barh([(0, end)], band, color=FAINT, linewidth=0)
    axes.broken_barh(spans, band, color=[colors[each.phase] for each in timeline], linewidth=0, antialiased=False)
    excluded = [(each.start, each.duration) for each in timeline.excluded]
    axes.broken_barh(excluded, band, facecolor=FAINT, edgecolor=MUTED, hatch="////", linewidth=0)


def show_clock(axes: Axes, start: float, end: float) -> None:
    """Make the horizontal axis a clock, with about eight round times on it."""
    step = next((seconds for seconds in TICK_STEPS if end - start <= 9 * seconds), (end - start) / 8)
    axes.set_xlim(start, max(end, start + 1))
    axes.xaxis.set_major_locator(MultipleLocator(step))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: clock(seconds)))


def draw_confusion(
    matrices: Mapping[str, NDArray[np.float64]], phases: Sequence[str], path: str | os.PathLike[str]
) -> None:
    """Side by side under their titles: where each true phase's time went, in percent. True phases are the rows."""
    side = 0.4 + 0.4 * len(phases)
    with canvas(path, 2.4 + side * len(matrices), 1.6 + side) as figure:
        panels = figure.subplots(1, len(matrices), sharey=True, squeeze=False)[0]
        for axes, (title, counts) in zip(panels, matrices.items(), strict=True):
            _confusion(axes, counts, phases)
            axes.set(xlabel="Predicted", title=title)
        panels[0].set_ylabel("True")


def draw_bars(panels: Mapping[str, Bars], path: str | os.PathLike[str]) -> None:
    """One panel a score, with a group of bars for each setting."""
    series = list(dict.fromkeys(name for bars in panels.values() for group in bars.values() for name in group))
    colors = dict(zip(series, cycle(NOT_PHASES)))
    width = 0.8 / len(series)
    with canvas(path, 9, 2.2 * len(panels)) as figure:
        rows = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, (title, groups) in zip(rows, panels.items(), strict=True):
            for place, group in enumerate(groups.values()):
                for position, (name, (mean, deviation)) in enumerate(group.items()):
                    middle = place + width * (position - (len(group) - 1) / 2)
                    bar = axes.bar(middle, mean, 0.9 * width, yerr=np.nan_to_num(deviation), color=colors[name])
                    axes.bar_label(bar, fmt="%.0f", padding=1, fontsize=8)
            axes.set_xticks(range(len(groups)), list(groups), fontsize=7.5)
            axes.set(ylim=(0, 105), ylabel=f"{title}, %")
        add_legend(figure, colors)


def _confusion(axes: Axes, counts: NDArray[np.float64], phases: Sequence[str]) -> None:
    totals = counts.sum(axis=1, keepdims=True)
    shares = 100 * counts[:, : len(phases)] / np.where(totals > 0, totals, 1)
    axes.imshow(shares, cmap="Greys", vmin=0, vmax=115)
    for row, column in np.argwhere(shares > 0.5):
        share = shares[row, column]
        axes.text(column, row, f"{share:.0f}", ha="center", va="center", color="white" if share > 55 else INK)
    places, colors = np.arange(len(phases)), list(phase_colors(phases).values())
    axes.barh(places, 0.2, 0.94, left=-0.75, color=colors)
    axes.bar(places, 0.2, 0.94, bottom=len(phases) - 0.45, color=colors)
    axes.set_xticks(places, phases, rotation=40, ha="right", rotation_mode="anchor", color=INK)
    axes.set_yticks(places, phases)
    axes.set(xlim=(-0.75, len(phases) - 0.5), ylim=(len(phases) - 0.25, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
