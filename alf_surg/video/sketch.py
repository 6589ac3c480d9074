"""What one picture says about whether it shows surgery, in a few hundred bytes that the cache can keep."""

from enum import IntEnum

import numpy as np
from jaxtyping import Bool, Float, UInt8

from alf_surg.video.crop import BLACK, without_margins
from alf_surg.video.picture import Picture, sampled

GRID = 16
"""A sketch holds the brightness of this many cells a side: enough to see motion, too few to show a face or a word."""
SKETCH_BYTES = 2 + GRID * GRID
WHITE = 232

Sketch = UInt8[np.ndarray, " bytes"]
"""The picture's `Kind`, its `tissue` and its `cells`."""
Sketches = UInt8[np.ndarray, "*frames bytes"]
_Planes = Float[np.ndarray, "3 height width"]


class Kind(IntEnum):
    FILMED = 0
    BLANK = 1
    NOISE = 2
    GRAPHIC = 3
    """A few flat colours: bars, a logo, a menu. But a simulator's pictures may be like that too."""


def sketch(picture: Picture) -> Sketch:
    sample = sampled(picture, 8 * GRID)
    whole, view = (np.moveaxis(one, -1, 0).astype(np.float32, order="C") for one in (sample, without_margins(sample)))
    facts = _kind(whole, view), 100 * (1 + _tissue(view))
    return np.append(facts, _block_means(whole.mean(0))).round().astype(np.uint8)


def kinds(sketches: Sketches) -> UInt8[np.ndarray, "*frames"]:
    return sketches[..., 0]


def tissue(sketches: Sketches) -> Float[np.ndarray, "*frames"]:
    """The share of the view in the colours of flesh and fat, less the share in those of drapes and gowns."""
    return sketches[..., 1] / 100 - 1


def cells(sketches: Sketches) -> UInt8[np.ndarray, "*frames cells"]:
    return sketches[..., 2:]


def shows_nothing(sketches: Sketches) -> Bool[np.ndarray, "*frames"]:
    """Whether a picture is one flat colour or noise, but for a mask or a caption."""
    return (kinds(sketches) == Kind.BLANK) | (kinds(sketches) == Kind.NOISE)


def _kind(whole: _Planes, view: _Planes) -> Kind:
    red, green, blue = whole
    black_or_blue = (np.maximum(red, green) <= BLACK) & ((blue <= BLACK) | (blue > 128))
    if (black_or_blue | (whole.min(0) >= WHITE)).mean() > 0.96:
        return Kind.BLANK
    lit = view.max(0) > BLACK
    colors = view[:, ::4, ::4][:, lit[::4, ::4]]
    if colors.size and (np.abs(colors - np.median(colors, axis=1, keepdims=True)).max(0) <= 6).mean() > 0.995:
        return Kind.BLANK
    steps = np.abs(np.diff(view)).max(0)[lit[:, 1:]]
    if (steps > 10).mean() > 0.5 and _smoothness(_block_means(view.mean(0))) < 0.4:
        return Kind.NOISE
    # Light that falls on things changes gradually. What is drawn is either the same as its neighbour or an edge.
    return Kind.GRAPHIC if (steps <= 2).mean() > 0.75 and (steps > 40).mean() > 0.002 else Kind.FILMED


def _tissue(view: _Planes) -> float:
    red, green, blue = view
    lit = view.max(0) > BLACK
    flesh = (red > 1.2 * green) & (red > blue) & (red - green > 1.2 * (green - blue))
    warm = lit & (flesh | ((red > green) & (red > 2 * blue)))
    cold = lit & (np.maximum(green, blue) > 1.25 * red + 2)
    middle = tuple(slice(3 * side // 8, 5 * side // 8) for side in lit.shape)  # all that a view down a trocar shows
    shares = (warm[area].sum() / max(1, lit[area].sum()) for area in (..., middle))
    return float(max(shares) - cold.sum() / max(1, lit.sum()))


def _block_means(plane: Float[np.ndarray, "height width"]) -> Float[np.ndarray, "grid grid"]:
    height, width = (side // GRID for side in plane.shape)
    bands = plane[: GRID * height, : GRID * width].reshape(GRID, height, -1).mean(1)
    return bands.reshape(GRID, GRID, width).mean(2)


def _smoothness(means: Float[np.ndarray, "grid grid"]) -> float:
    """The correlation of neighbouring cells: near 1 for any scene, near 0 for noise."""
    centered = means - means.mean()
    products = (centered[1:] * centered[:-1]).mean() + (centered[:, 1:] * centered[:, :-1]).mean()
    return float(products / (2 * centered.var() + 1e-6))
