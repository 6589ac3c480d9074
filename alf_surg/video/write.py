"""Writing pictures as a video that any browser plays."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import Colorspace

from alf_surg.core.atomic import atomic_path
from alf_surg.video.picture import Picture


def write_video(path: Path, pictures: Iterable[Picture], rate: int, options: Mapping[str, str] | None = None) -> None:
    """Write H.264 in MP4. `options` go to x264."""
    with atomic_path(path) as draft, av.open(draft, "w", format="mp4", options={"movflags": "faststart"}) as file:
        stream = file.add_stream("libx264", Fraction(rate), {"preset": "veryfast", **(options or {})})
        codec = stream.codec_context
        codec.pix_fmt = "yuv420p"
        codec.colorspace = Colorspace.ITU601  # what the conversion uses; untagged, players would guess
        for number, picture in enumerate(pictures):
            if number == 0:
                codec.height, codec.width = picture.shape[:2]
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        file.mux(stream.encode())
