"""What recorders show besides surgery, and stand-ins for what they film."""

from functools import cache

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from alf_surg.video.scene import HEIGHT, PHASES, WIDTH, Scene

_scene = cache(Scene)


def surgery(seconds, seed=0):
    return _scene(seed).picture(PHASES[int(seconds) // 20 % len(PHASES)], seconds % 20 / 20, seconds)


def flat(color):
    return np.full((HEIGHT, WIDTH, 3), color, np.uint8)


def captioned(picture, text, place=(8, 6), size=14):
    image = Image.fromarray(picture)
    ImageDraw.Draw(image).text(place, text, "white", ImageFont.load_default(size))
    return np.asarray(image)


def clocked(picture, seconds):
    return captioned(picture, f"10:{int(seconds) // 60:02}:{int(seconds) % 60:02}")


def grainy(picture, seconds, grain=3):
    noise = np.random.default_rng(int(seconds)).normal(0, grain, (*picture.shape[:2], 1))
    return (picture + noise).clip(0, 255).astype(np.uint8)


def snow(seconds, channels=1, size=1):
    dots = np.random.default_rng(int(seconds)).integers(0, 256, (HEIGHT // size, WIDTH // size, channels), np.uint8)
    return np.broadcast_to(dots.repeat(size, 0).repeat(size, 1), (HEIGHT, WIDTH, 3)).copy()


@cache
def _generated(source):
    with av.open(f"{source}=size={WIDTH}x{HEIGHT}:rate=1:duration=60", format="lavfi") as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


def pattern(source):
    """One of FFmpeg's own test sources."""
    return lambda seconds: _generated(source)[int(seconds) % 60]


def menu(seconds):
    lines = [f"{'>' * (int(seconds) // 3 % 4 == row)} Patient list {row}" for row in range(4)]
    picture = flat((150, 30, 40))
    picture[:40] = 60, 60, 70
    return captioned(picture, "\n".join(lines), (60, 60), 22)


@cache
def _drapes():
    cloth = np.random.default_rng(0).integers(40, 200, (12, 24, 1)) * [0.55, 0.85, 1]
    return np.asarray(Image.fromarray(cloth.astype(np.uint8)).resize((2 * WIDTH, HEIGHT), Image.Resampling.BICUBIC))


def theatre(seconds):
    """A scope that swings over blue drapes."""
    return grainy(_drapes()[:, int(seconds * 37) % WIDTH :][:, :WIDTH], seconds)


def knot_tying(bench):
    """A fixed camera, a plain bench, and one thin instrument that moves a little."""

    def draw(seconds):
        image = Image.fromarray(bench)
        tip = 190 + 25 * np.sin(0.9 * seconds), 110 + 18 * np.cos(0.7 * seconds)
        ImageDraw.Draw(image).line((*tip, 260, 190), (225, 225, 225), 6)
        ImageDraw.Draw(image).ellipse((120, 70, 220, 140), (170, 150, 120) if bench.std((0, 1)).max() < 1 else None)
        return np.asarray(image.filter(ImageFilter.BoxBlur(0.5)))

    return draw
