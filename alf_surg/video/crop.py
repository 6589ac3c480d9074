"""The part of a picture that the camera fills, judged from that picture alone."""

import numpy as np

from alf_surg.core.timeline import runs
from alf_surg.video.picture import Picture
from alf_surg.video.stereo import one_eye

BLACK = 24
"""No channel of a margin's pixel is brighter than this, noise included."""
_LINES = 48
"""About how many rows or columns are looked at."""


def crop_margins(picture: Picture) -> Picture:
    """What one camera saw: the picture without its margins and, if it is stereo, without the second eye."""
    view = without_margins(picture)
    for pair in (picture, view) if view.shape != picture.shape else (picture,):  # margins round each eye, or round both
        if (eye := one_eye(pair)) is not pair:
            return without_margins(eye)
    return view


def without_margins(picture: Picture) -> Picture:
    """Cut away black borders, the sides of a circular mask and the captions in them. A dark picture stays whole."""
    height, width = picture.shape[:2]
    left, right = _lit_span(picture[:: max(1, height // _LINES)])
    top, bottom = _lit_span(picture[:, left : right : max(1, (right - left) // _LINES)].swapaxes(0, 1))
    if right - left < width / 4 or bottom - top < height / 4:
        return picture
    return picture[top:bottom, left:right]


def _lit_span(lines: Picture) -> tuple[int, int]:
    """From the first to the last stretch of lit positions along the lines that holds a fair share of the light."""
    lit = (np.maximum(np.maximum(lines[..., 0], lines[..., 1]), lines[..., 2]) > BLACK).mean(axis=0)
    stretches = [(start, end) for start, end in runs(lit > 0.1) if lit[start] > 0.1]
    large = [(start, end) for start, end in stretches if lit[start:end].sum() > 0.1 * lit.sum()]
    return (large[0][0], large[-1][1]) if large else (0, len(lit))
