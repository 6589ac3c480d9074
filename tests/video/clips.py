"""Small videos whose pictures spell their own frame number, so that a test can see which frame it was given."""

from fractions import Fraction

import av
import numpy as np

WIDTH, HEIGHT, BITS = 96, 64, 12
REPEATABLE = {"mbtree": "0"}
"""With it on, x264's output for small pictures depends on what happens to lie in memory."""


def numbered(number, width=WIDTH, height=HEIGHT):
    """The number's bits as stripes, above a gradient that moves, which gives a codec something to predict."""
    bits = (number >> (np.arange(width) * BITS // width)) & 1
    picture = np.empty((height, width, 3), np.uint8)
    picture[: height // 2] = (40 + 170 * bits)[:, None]
    picture[height // 2 :] = ((np.arange(width) * 2 + number) % 160 + 40)[:, None]
    return picture


def number_of(picture):
    height, width = picture.shape[:2]
    stripes = picture[height // 4, (np.arange(BITS) * 2 + 1) * width // (2 * BITS), 1]
    return int(((stripes > 125) << np.arange(BITS)).sum())


def write_clip(
    path,
    frames=100,
    *,
    rate=25,
    codec="libx264",
    pixels="yuv420p",
    draw=numbered,
    late=0,
    options=None,
    muxer=None,
    setup=None,
):
    """`frames` is a count, or the numbers of the frames to keep. `late` frames' time passes before the first."""
    numbers = range(frames) if isinstance(frames, int) else frames
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", options=muxer or {}) as file:
        stream = file.add_stream(codec, Fraction(rate), (REPEATABLE if codec == "libx264" else {}) | (options or {}))
        encoder = stream.codec_context
        encoder.height, encoder.width = draw(0).shape[:2]
        encoder.pix_fmt, encoder.thread_count = pixels, 1
        if not codec.startswith("libx26"):
            encoder.bit_rate = 600_000
        if setup:
            setup(stream)
        for number in numbers:
            frame = av.VideoFrame.from_ndarray(draw(number), format="rgb24")
            frame.pts, frame.time_base = number + late, 1 / Fraction(rate)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def every_frame(path):
    """The oracle: a plain decode from start to end."""
    with av.open(path) as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


def offset_of(path, frame):
    with av.open(path) as file:
        return [packet.pos for packet in file.demux(video=0)][frame]


def remux(source, target, slower=1):
    """What `ffmpeg -itsscale SLOWER -i SOURCE -c copy TARGET` does."""
    with av.open(source) as old, av.open(target, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        stream.time_base = 1 / old.streams.video[0].average_rate
        for packet in old.demux(video=0):
            if packet.size:
                packet.stream, packet.pts, packet.dts = stream, packet.pts * slower, packet.dts * slower
                new.mux(packet)
    return target
