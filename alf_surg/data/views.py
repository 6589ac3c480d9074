"""FPRL's multi-view sparse sampling: a few past, current and future frames from one window, under one crop."""

from dataclasses import dataclass
from itertools import product

import numpy as np

VIEWS = {"past": (5, 34), "current": (35, 65), "future": (66, 95)}
"""In percent of the window, end excluded."""
SCALES = (1.0, 0.875, 0.75, 0.66)
CROP_SIZES = [(SCALES[x], SCALES[y]) for x, y in product(range(len(SCALES)), repeat=2) if abs(x - y) <= 1]
CROP_PLACES = [*product((0, 0.5, 1), repeat=2), *product((0.25, 0.75), repeat=2)]
MIN_WINDOW = 8

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of a picture."""


@dataclass(frozen=True)
class Sampling:
    """The defaults are the published ones."""

    window: int = 50
    """In frames. A shorter recording is one window."""
    frames_per_view: int = 2
    short_side: int = 256
    square_crops: bool = True
    """If false, crops keep the picture's shape and are squashed, as a backbone's input is."""

    @property
    def frame_size(self) -> tuple[int, int]:
        """The width and height that every frame is stretched to, so that a batch can be cropped at once."""
        return self.short_side * 7 // 4 if self.square_crops else self.short_side, self.short_side


def view_offsets(window: int, frames_per_view: int, generator: np.random.Generator) -> list[int]:
    """Distinct frames of each view, all in time order."""
    ranges = [range(window * start // 100, window * end // 100) for start, end in VIEWS.values()]
    return [int(offset) for view in ranges for offset in sorted(generator.choice(view, frames_per_view, replace=False))]


def crop_box(aspect: float, generator: np.random.Generator) -> Box:
    """A crop of one of 10 sizes, which are shares of the short side, at one of 13 places."""
    width, height = generator.choice(CROP_SIZES) * (min(1, 1 / aspect), min(1, aspect))
    left, top = generator.choice(CROP_PLACES) * (1 - width, 1 - height)
    return left, top, min(1, left + width), min(1, top + height)
