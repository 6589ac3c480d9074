"""The figure of FPRL's masking and reconstruction. It shows frames of the video that was trained on."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alf_surg.report.canvas import canvas

TITLES = ("Frame", "Saliency", "Visible patches", "Reconstruction")
CAPTION = (
    "Lighter patches are more salient, on each frame's own scale. Grey ones are masked.\n"
    "The decoder predicts texture. Each patch's mean colour and contrast are the true ones."
)


class MaskingExample(NamedTuple):
    """Pictures are RGB from 0 to 1. The saliency has one value a patch."""

    frame: np.ndarray
    saliency: np.ndarray
    visible: np.ndarray
    reconstruction: np.ndarray


def draw_masking(examples: Sequence[MaskingExample], path: str | os.PathLike[str]) -> None:
    with canvas(path, 1.7 * len(TITLES), 1.7 * len(examples) + 0.5) as figure:
        rows = figure.subplots(len(examples), len(TITLES), squeeze=False)
        for row, example in zip(rows, examples, strict=True):
            for axes, panel in zip(row, example, strict=True):
                axes.imshow(panel, cmap="magma", interpolation="nearest")
                axes.set_axis_off()
        for axes, title in zip(rows[0], TITLES, strict=True):
            axes.set_title(title)
        figure.supxlabel(CAPTION, size=8)
