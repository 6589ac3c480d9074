"""A decoded frame as a player would show it."""

import threading
from fractions import Fraction
from functools import lru_cache
from typing import Any, SupportsFloat

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc, VideoReformatter
from jaxtyping import UInt8
from numpy.typing import ArrayLike

from alf_surg.core.errors import AlfSurgError

Picture = UInt8[np.ndarray, "height width 3"]
"""RGB."""

_UNTAGGED = 2
_HIGH_RANGE = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67
_WIDE_GAMUT = ColorPrimaries.BT2020, ColorPrimaries.SMPTE431, ColorPrimaries.SMPTE432
_ORDINARY_SCREEN: dict[str, Any] = {"dst_color_trc": ColorTrc.BT709, "dst_color_primaries": ColorPrimaries.BT709}


def as_picture(pixels: ArrayLike) -> Picture:
    """An array or a Pillow image from outside, if it is what a picture must be."""
    picture = np.asarray(pixels)
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        given = f"{picture.dtype} of shape {list(picture.shape)}"
        raise AlfSurgError(f"A picture must be RGB, uint8 of shape [height, width, 3], and not {given}.")
    return picture


def sampled(picture: Picture, side: int) -> Picture:
    """That many rows and columns, evenly spread. Far quicker than resizing, and it keeps noise and flatness."""
    rows, columns = ((np.arange(side) * 2 + 1) * length // (2 * side) for length in picture.shape[:2])
    return picture[rows].take(columns, axis=1)


class Screen:
    """Turns one stream's frames into upright, progressive RGB pictures with square pixels."""

    def __init__(self, pixel_shape: SupportsFloat | None) -> None:
        # Scalers leave ratios such as 9536:9519 behind, and damaged headers leave absurd ones.
        stretch = float(pixel_shape or 1)
        self._stretch = stretch if 1 / 4 <= stretch <= 4 and abs(stretch - 1) > 0.01 else 1.0
        self._converter, self._downloader = VideoReformatter(), VideoReformatter()
        self._field_filter = lru_cache(maxsize=1)(_field_filter)

    def show(self, frame: av.VideoFrame) -> Picture:
        if frame.format.name == "cuda":  # in a processor's layout, so that every pixel comes out the same
            frame = self._downloader.reformat(frame, format="yuv420p", threads=1)
        shown = self._one_field(frame) if frame.interlaced_frame else frame
        width = round(frame.width * self._stretch)
        layout: dict[str, Any] = {"width": width, "height": frame.height, "format": "rgb24", "threads": 1}
        if frame.color_trc in _HIGH_RANGE or frame.color_primaries in _WIDE_GAMUT:
            converter, lock = _tone_mapper(frame.width, frame.height, frame.color_trc, frame.color_primaries)
            with lock:
                converted = converter.reformat(shown, **layout, **_ORDINARY_SCREEN)
        else:
            # Players take HD video that does not name its matrix for BT.709, and FFmpeg takes it for BT.601.
            guessed = frame.colorspace == _UNTAGGED and (frame.width >= 1280 or frame.height > 576)
            converted = self._converter.reformat(shown, **layout, src_colorspace=Colorspace.ITU709 if guessed else None)
        return np.ascontiguousarray(_upright(converted.to_ndarray(), frame))

    def _one_field(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Every other line. The two fields were filmed at different moments, so together they comb whatever moves."""
        graph = self._field_filter(frame.width, frame.height, frame.format.name)
        graph.vpush(frame)
        return graph.vpull()


@lru_cache(maxsize=4)
def _tone_mapper(*kind_of_frame: int) -> tuple[VideoReformatter, threading.Lock]:
    """Shared by all decoders, since it spends two seconds on its colour table."""
    return VideoReformatter(), threading.Lock()


def _field_filter(width: int, height: int, pixel_format: str) -> Graph:
    graph = Graph()
    source = graph.add_buffer(width=width, height=height, format=av.VideoFormat(pixel_format), time_base=Fraction(1))
    graph.link_nodes(source, graph.add("field", "top"), graph.add("buffersink")).configure()
    return graph


def _upright(picture: np.ndarray, frame: av.VideoFrame) -> Picture:
    """Apply the display matrix, which takes `(x, y)` to `(a x + c y, b x + d y)`: quarter turns and mirrors."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return picture
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        picture, a, d = picture.swapaxes(0, 1), c, b
    return picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
