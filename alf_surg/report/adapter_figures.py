"""Figures that look inside an adapter: its embedding space, and how its atomic actions match over time."""

import os
from collections.abc import Mapping, Sequence
from textwrap import fill, shorten
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.metrics import silhouette_score

from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import Timeline
from alf_surg.report.canvas import INK, add_legend, canvas
from alf_surg.report.colors import phase_colors
from alf_surg.report.figures import add_ribbon, show_clock

Matrix = NDArray[np.floating]


class Space(NamedTuple):
    chunks: Matrix
    prototypes: Matrix
    """One a phase."""


def draw_embeddings(
    spaces: Mapping[str, Space], truth: NDArray[np.int64], phases: Sequence[str], path: str | os.PathLike[str]
) -> None:
    """t-SNE of the same chunks in each space, as dots of their true phase, with the prototypes as stars.

    t-SNE distorts distances, so each title also has the phases' silhouette by cosine in the full space.
    """
    colors = phase_colors(phases)
    palette = np.array(list(colors.values()))
    with canvas(path, 9, 4) as figure:
        panels = figure.subplots(1, len(spaces), squeeze=False)[0]
        for axes, (title, space) in zip(panels, spaces.items(), strict=True):
            vectors = np.concatenate(space)
            flat = TSNE(perplexity=min(30, (len(vectors) - 1) / 3), metric="cosine", random_state=0).fit_transform(
                vectors
            )
            axes.scatter(*flat[: len(truth)].T, s=9, c=palette[truth], linewidths=0)
            axes.scatter(*flat[len(truth) :].T, s=190, c=palette, marker="*", edgecolors=INK, linewidths=0.7)
            if 1 < len(set(truth)) < len(truth):
                title += f" (silhouette {silhouette_score(space.chunks, truth, metric='cosine'):.2f})"
            axes.set(title=title, xticks=[], yticks=[])
            axes.spines[:].set_visible(True)
        add_legend(figure, colors)


def draw_atoms(
    times: NDArray[np.float64], matches: Matrix, procedure: Procedure, truth: Timeline, path: str | os.PathLike[str]
) -> None:
    """Every atomic action's match through one operation, under the truth. `matches` is `[frames, all atoms]`.

    Above, a row is dark where that action matches better than the others do then. Below are one phase's own actions:
    clipping and cutting, as in the paper, or else the longest phase.
    """
    owners = np.array([phase.name for phase in procedure.phases for _ in phase.actions])
    texts = np.array([shorten(action, 72, placeholder="…") for phase in procedure.phases for action in phase.actions])
    colors = phase_colors(list(dict.fromkeys([*procedure.names, *truth.durations()])))
    relative = matches - matches.mean(axis=0)
    relative -= relative.mean(axis=1, keepdims=True)
    height = 0.6 + 0.17 * len(texts)
    with canvas(path, 10, height + 2.6) as figure:
        whole, close = figure.subplots(2, height_ratios=[height, 1.7])
        extent = (0, times[-1] + np.diff(times).max(initial=1), len(texts) - 0.5, -0.5)
        whole.imshow(relative.T, aspect="auto", cmap="Greys", vmin=0, extent=extent, interpolation="nearest")
        add_ribbon(whole, truth, -1.2, extent[1], colors)
        strip = 0.012 * extent[1]
        whole.barh(range(len(texts)), strip, 1, left=-strip, color=[colors[owner] for owner in owners])
        whole.set_yticks([-1.2, *range(len(texts))], ["Truth", *texts], fontsize=7.5)
        whole.set(ylim=(len(texts) - 0.5, -1.7), title=f"{truth.video}: darker is a better match than usual")
        whole.tick_params(axis="y", length=0)
        whole.spines["left"].set_visible(False)
        show_clock(whole, -strip, extent[1])
        if known := [segment for segment in truth if segment.phase in owners]:
            stretch = max(known, key=lambda segment: (segment.phase == "ClippingCutting", segment.duration))
            inside, own = (stretch.start <= times) & (times < stretch.end), owners == stretch.phase
            _close_up(close, times[inside], matches[inside][:, own], texts[own])
            close.set_title(f"Within {stretch.phase}")
            show_clock(close, stretch.start, stretch.end)
        add_legend(figure, colors)


def _close_up(axes: Axes, times: NDArray[np.float64], matches: Matrix, texts: NDArray[np.str_]) -> None:
    axes.set_prop_cycle(linestyle=["-", "--", ":", "-."], color=[INK] * 4)
    lines = axes.plot(times, matches, linewidth=1.2)
    axes.legend(
        lines, [fill(text, 36) for text in texts], loc="center right", bbox_to_anchor=(-0.12, 0.5), fontsize=7.5
    )
    axes.set_ylabel("Match (cosine)")
