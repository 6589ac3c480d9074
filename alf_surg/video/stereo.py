"""One eye of a stereo picture, as surgical robots and 3D laparoscopes record them. No file says that it holds two."""

import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view

from alf_surg.video.picture import Picture

ALIKE = 0.55
"""The correlation of fine detail above which two halves show one scene."""
_SIDE, _BLOCK = 32, 3
_MAX_DISPARITY = 5
"""In 32nds of an eye's width."""


def one_eye(picture: Picture) -> Picture:
    """The upper or left half, in its true shape, if the other half shows the same. Otherwise the picture itself."""
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    if min(height, width) < _SIDE:
        return picture
    if _likeness(eye := picture[:height], picture[-height:]) > ALIKE:
        return eye.repeat(2, axis=0) if 2 * width > 1.95 * height else eye
    if _likeness(eye := picture[:, :width], picture[:, -width:]) > ALIKE:
        return eye.repeat(2, axis=1) if width < 0.95 * 2 * height else eye
    return picture


def _likeness(first: Picture, second: Picture) -> float:
    """Each band of rows may be shifted sideways on its own, since near things lie further apart than far ones."""
    ours = _detail(first)[:, _MAX_DISPARITY:-_MAX_DISPARITY]
    theirs = sliding_window_view(_detail(second), ours.shape[1], axis=1)
    if np.abs(ours).mean() < 0.1:  # stripes or nothing, which match anywhere
        return 0.0
    products = np.einsum("yx,ysx->ys", ours, theirs).reshape(3, -1, theirs.shape[1]).sum(1)
    return float(products.max(1).sum() / np.sqrt(np.square(ours).sum() * np.square(theirs).mean(1).sum() + 1e-6))


def _detail(eye: Picture) -> Float[np.ndarray, "rows columns"]:
    """How each cell differs from those around it, both across and down, with strong edges counting as weak ones."""
    count = _SIDE * _BLOCK
    rows, columns = ((np.arange(count) * 2 + 1) * side // (2 * count) for side in eye.shape[:2])
    green = eye[rows[:, None], columns, 1].astype(np.float32)
    cells = sum(green[down::_BLOCK, across::_BLOCK] for down in range(_BLOCK) for across in range(_BLOCK)) / _BLOCK**2
    slopes = np.subtract(cells[2:], cells[:-2])  # type: ignore[index]
    return np.tanh((slopes[:, 2:] - slopes[:, :-2]) / 8)
