"""One eye of a stereo picture, as surgical robots and 3D laparoscopes record them. Few files say that they hold two."""

import numpy as np
from jaxtyping import Float
from PIL import Image

from alf_surg.video.picture import Picture, sampled

ALIKE = 0.55
"""The correlation of fine detail above which two halves show one scene."""
ROUGHLY_ALIKE = 0.5
_DROPS = 0, 1, -1, 2, -2, 3, -3, 4, -4
"""In half cells. The eyes may be out of line, or have a gap between them or a status bar below."""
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
    green = sampled(picture, 4 * _CELLS)[..., 1].astype(np.float32)
    for drop in _DROPS:
        above, beside = _likeness(pairs := _halves(green, drop))
        if above > ALIKE:
            return _stretched(
                picture[: height // 2 - abs(drop) * height // len(green)], 1, 1 + (width > 0.975 * height)
            )
        if beside > ALIKE:
            return _stretched(picture[:, : width // 2], 1 + (width < 1.9 * height), 1)
        if not drop and _rough_likeness(pairs) < ROUGHLY_ALIKE:
            break
    return _stretched(picture[::2], 1, 2) if _lines_alternate(picture) else picture


def _stretched(eye: Picture, across: int, down: int) -> Picture:
    """Smoothly, since a backbone takes the steps of repeated lines for texture."""
    return np.asarray(Image.fromarray(eye).resize((across * eye.shape[1], down * eye.shape[0])))


def _lines_alternate(picture: Picture) -> bool:
    """Whether a line is far less like the next than like the one after, as it is for a 3D screen."""
    rows, columns = (max(1, side // _CELLS) for side in picture.shape[:2])
    first, second, third = (picture[line : line - 3 : rows, ::columns, 1].astype(np.int16) for line in range(3))
    return bool(np.abs(first - second).mean() > 1 + 1.3 * np.abs(first - third).mean())


def _halves(green: Float[np.ndarray, "rows columns"], drop: int) -> _Pairs:
    """The upper and lower half, then the left and right one, as sums over cells. The second starts `drop` lower."""
    green = green[:, ::2] + green[:, 1::2]
    upper, lower = green[: 2 * _CELLS], np.roll(green, -drop, 0)[2 * _CELLS :]
    left, right = green[:, :_CELLS], np.roll(green[:, _CELLS:], -2 * drop, 0)
    wide, tall = np.array([upper, lower]), np.array([left, right])
    wide, tall = wide[..., ::2] + wide[..., 1::2], tall[:, ::2] + tall[:, 1::2]
    return np.array([one[:, ::2] + one[:, 1::2] for one in (wide, tall)])


def _rough_likeness(pairs: _Pairs) -> float:
    """The higher correlation of the halves' brightness. It is cheap, and few other pictures are worth a search."""
    ours, theirs = (pairs - pairs.mean((2, 3), keepdims=True)).reshape(len(pairs), 2, -1).swapaxes(0, 1)
    return float((np.vecdot(ours, theirs) / np.sqrt(np.vecdot(ours, ours) * np.vecdot(theirs, theirs) + 1)).max())


def _likeness(pairs: _Pairs) -> Float[np.ndarray, " layouts"]:
    """Each band of rows may be shifted sideways on its own, since near things lie further apart than far ones."""
    slopes = pairs[..., 2:, :] - pairs[..., :-2, :]
    detail = np.tanh((slopes[..., 2:] - slopes[..., :-2]) / 64)  # stripes have none, and strong edges count as weak
    ours, theirs = detail[:, 0, :, _MAX_DISPARITY:-_MAX_DISPARITY], detail[:, 1][..., _SHIFTS]
    products = np.einsum("lysx,lyx->lys", theirs, ours).reshape(len(pairs), 3, -1, len(_SHIFTS)).sum(2).max(2).sum(1)
    energies = np.square(ours).sum((1, 2)) * np.square(theirs).sum((1, 2, 3)) / len(_SHIFTS)
    return products / np.sqrt(np.maximum(energies, (0.02 * ours[0].size) ** 2))
