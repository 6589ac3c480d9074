"""One recording's report: a single HTML file that needs no network and runs no script."""

import base64
import io
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from alf_surg.core.timeline import Timeline
from alf_surg.report.durations import excluded_seconds, length, phase_durations, unbroken
from alf_surg.report.html import COLUMNS, PAGES, confidence_curve
from alf_surg.video.picture import Picture

CASE_MARK = b"<!doctype html>\n<!-- alf-surg case "
MAX_PICTURES = 60
PICTURE_SIZE = (560, 200)

Pictures = Iterable[tuple[float, Picture]]


def render_report(
    timeline: Timeline,
    *,
    pictures: Pictures | None = None,
    adapter: str = "",
    duration: float | None = None,
    curve: Sequence[float] = (),
    stamp: str = "",
) -> str:
    """The page. It holds no frame unless given `pictures`, as `frames_at(recording, picture_times(...))`.

    `adapter` says what made the timeline, `curve` is its stored `confidence_curve`, and `stamp` follows `CASE_MARK`.
    """
    duration, segments = duration or length(timeline), unbroken(timeline)
    thumbnails = {}
    for seconds, picture in pictures or ():
        within = (segment for segment in segments if segment.start <= seconds < segment.end)
        thumbnails[next(within, None)] = base64.b64encode(as_jpeg(picture, PICTURE_SIZE)).decode()
    heights = np.array(curve or confidence_curve(timeline, duration))
    for row in timeline:
        if row.confidence is None:
            heights[round(row.start / duration * COLUMNS) : round(row.end / duration * COLUMNS)] = 1
    return PAGES.get_template("page.html").render(
        timeline=timeline,
        segments=segments,
        duration=duration,
        durations=phase_durations(timeline),
        excluded=excluded_seconds(timeline),
        curve=heights.tolist(),
        pictures=thumbnails,
        adapter=adapter,
        stamp=stamp,
    )


def render_snippet(timeline: Timeline) -> str:
    """The timeline and its durations, for a notebook."""
    fields = {"timeline": timeline, "duration": length(timeline), "durations": phase_durations(timeline)}
    return PAGES.get_template("snippet.html").render(fields)


def picture_times(timeline: Timeline) -> list[float]:
    """The middle of each segment; of the longest, if there are very many."""
    longest = sorted(unbroken(timeline), key=lambda segment: -segment.duration)[:MAX_PICTURES]
    return sorted((segment.start + segment.end) / 2 for segment in longest)


def with_evidence(picture: Picture, evidence: NDArray[np.floating]) -> Picture:
    """The picture beside a copy that stays lit only where its patches speak for the phase, the best tenth fully."""
    image = Image.fromarray(picture)
    image.thumbnail((PICTURE_SIZE[0] // 2, PICTURE_SIZE[1]))
    light = (evidence / max(float(np.quantile(evidence, 0.9)), 1e-9)).clip(0, 1).astype(np.float32)
    mask = np.asarray(Image.fromarray(light).resize(image.size, Image.Resampling.BILINEAR))[..., None]
    return np.hstack([np.asarray(image), (np.asarray(image) * (0.15 + 0.85 * mask)).astype(np.uint8)])


def as_jpeg(picture: Picture, largest: tuple[int, int]) -> bytes:
    """A picture, shrunk to fit `largest`."""
    image, jpeg = Image.fromarray(picture), io.BytesIO()
    image.thumbnail(largest)
    image.save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()
