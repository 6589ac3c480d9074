"""One eye of a stereo picture, as surgical robots and 3D laparoscopes record them. Few files say that they hold two."""

import numpy as np
from jaxtyping import Float
from PIL import Image

from alf_surg.video.picture import Picture, sampled

ALIKE = 0.55
"""The correlation of fine detail above which two halves show one scene."""
_CELLS = 32
"""Along each side of an eye."""
_MAX_DISPARITY = 5
"""In cells."""
_SHIFTS = np.arange(2 * _MAX_DISPARITY + 1)[:, None] + np.arange(_CELLS - 2 - 2 * _MAX_DISPARITY)

_Pairs = Float[np.ndarray, "layouts eyes rows columns"]


def one_eye(picture: Picture) -> Picture:
    """The first eye in its true shape, if the other lies below, beside or between it. Otherwise the picture itself."""
    height, width = picture.shape[:2]
    if min(height, width) < 2 * _CELLS:
        return picture
    above, beside = _likeness(_halves(picture))
    if above > ALIKE:
        return _stretched(picture[: height // 2], 1, 1 + (width > 0.975 * height))
    if beside > ALIKE:
        return _stretched(picture[:, : width // 2], 1 + (width < 1.9 * height), 1)
    return _stretched(picture[::2], 1, 2) if _lines_alternate(picture) else picture


def _stretched(eye: Picture, across: int, down: int) -> Picture:
    """Smoothly, since a backbone takes the steps of repeated lines for texture."""
    return np.asarray(Image.fromarray(eye).resize((across * eye.shape[1], down * eye.shape[0])))


def _lines_alternate(picture: Picture) -> bool:
    """Whether a line is far less like the next than like the one after, as it is for a 3D screen."""
    rows, columns = (max(1, side // _CELLS) for side in picture.shape[:2])
    first, second, third = (picture[line : line - 3 : rows, ::columns, 1].astype(np.int16) for line in range(3))
    return bool(np.abs(first - second).mean() > 1 + 1.3 * np.abs(first - third).mean())


def _halves(picture: Picture) -> _Pairs:
    """The green of the upper and lower half, then of the left and right one, as sums over cells."""
    green = sampled(picture, 4 * _CELLS)[..., 1].astype(np.float32)
    green = green[::2] + green[1::2]
    green = green[:, ::2] + green[:, 1::2]
    wide, tall = green[:, ::2] + green[:, 1::2], green[::2] + green[1::2]
    return np.array([[wide[:_CELLS], wide[_CELLS:]], [tall[:, :_CELLS], tall[:, _CELLS:]]])


def _likeness(pairs: _Pairs) -> Float[np.ndarray, " layouts"]:
    """Each band of rows may be shifted sideways on its own, since near things lie further apart than far ones."""
    slopes = pairs[..., 2:, :] - pairs[..., :-2, :]
    detail = np.tanh((slopes[..., 2:] - slopes[..., :-2]) / 64)  # stripes have none, and strong edges count as weak
    ours, theirs = detail[:, 0, :, _MAX_DISPARITY:-_MAX_DISPARITY], detail[:, 1][..., _SHIFTS]
    products = np.einsum("lysx,lyx->lys", theirs, ours).reshape(len(pairs), 3, -1, len(_SHIFTS)).sum(2).max(2).sum(1)
    energies = np.square(ours).sum((1, 2)) * np.square(theirs).sum((1, 2, 3)) / len(_SHIFTS)
    return products / np.sqrt(np.maximum(energies, (0.02 * ours[0].size) ** 2))
