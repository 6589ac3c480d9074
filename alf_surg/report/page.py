"""One recording's report: a single HTML file that needs no network and runs no script."""

import base64
import io
import os
from collections.abc import Iterable

from PIL import Image

from alf_surg.core.atomic import write_text
from alf_surg.core.timeline import Timeline
from alf_surg.report.html import environment
from alf_surg.video.picture import Picture

REPORT_MARK = b"<!doctype html>\n<!-- alf-surg report -->"
MAX_PICTURES = 60
PICTURE_SIZE = (320, 180)

Pictures = Iterable[tuple[float, Picture]]

_TEMPLATES = environment()


def write_report(
    timeline: Timeline, path: str | os.PathLike[str], *, pictures: Pictures | None = None, adapter: str = ""
) -> None:
    """Write the report. It holds no frame unless given `pictures`, as `frames_at(recording, picture_times(...))`.

    `adapter` is a line that says what made the timeline.
    """
    write_text(path, render_report(timeline, pictures=pictures, adapter=adapter))


def render_report(timeline: Timeline, *, pictures: Pictures | None = None, adapter: str = "") -> str:
    thumbnails = {}
    for seconds, picture in pictures or ():
        within = (segment for segment in timeline if segment.start <= seconds < segment.end)
        thumbnails[next(within, None)] = base64.b64encode(as_jpeg(picture, PICTURE_SIZE)).decode()
    return _TEMPLATES.get_template("page.html").render(timeline=timeline, pictures=thumbnails, by=adapter)


def picture_times(timeline: Timeline) -> list[float]:
    """The middle of each segment; of the longest, if there are very many."""
    longest = sorted(timeline, key=lambda segment: -segment.duration)[:MAX_PICTURES]
    return sorted((segment.start + segment.end) / 2 for segment in longest)


def as_jpeg(picture: Picture, largest: tuple[int, int]) -> bytes:
    """A picture, shrunk to fit `largest`."""
    image, jpeg = Image.fromarray(picture), io.BytesIO()
    image.thumbnail(largest)
    image.save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()
