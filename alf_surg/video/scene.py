"""A synthetic view through an endoscope: wet tissue, an organ, and one instrument at work on it."""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from alf_surg.video.picture import Picture

WIDTH, HEIGHT = 384, 216
_RADIUS = 142
_CANVAS = (WIDTH + 96, HEIGHT + 96)
_ORGAN = (WIDTH / 2 - 8, HEIGHT / 2)

Point = tuple[float, float]
Color = tuple[int, ...]


class Scene:
    """One patient. `picture` draws a moment of a phase, given how far that has come and the time in seconds."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        self._beat = random.uniform(0, math.tau)
        tint = random.uniform(0.95, 1.05, 3)
        self._tissues = {name: _tissue(random, np.array(colors) * tint) for name, colors in _PALETTES.items()}
        self._lens = _lens()

    def picture(self, phase: str, share: float, seconds: float) -> Picture:
        time = seconds + self._beat
        sway = (30 * math.sin(0.23 * time) + 6 * math.sin(1.1 * time), 24 * math.cos(0.17 * time))
        left, top = round(48 + sway[0]), round(48 + sway[1])
        view = self._tissues[phase].crop((left, top, left + WIDTH, top + HEIGHT))
        organ = (_ORGAN[0] - sway[0] / 2, _ORGAN[1] - sway[1] / 2)
        _ACTIONS[phase](ImageDraw.Draw(view, "RGBA"), organ, share, time)
        return np.asarray(ImageChops.multiply(view.filter(ImageFilter.BoxBlur(0.5)), self._lens))


def _noise(random: np.random.Generator, cells: int) -> np.ndarray:
    """Smooth noise of about unit spread, with that many bumps across the canvas."""
    coarse = random.standard_normal((cells * 2 // 3, cells), dtype=np.float32)
    return np.asarray(Image.fromarray(coarse).resize(_CANVAS, Image.Resampling.BICUBIC))


def _tissue(random: np.random.Generator, colors: np.ndarray) -> Image.Image:
    """Lobes of two colours, lit from one side, with vessels and wet highlights."""
    relief = _noise(random, 9) + 0.35 * _noise(random, 24) + 0.08 * _noise(random, 80)
    blend = 1 / (1 + np.exp(-2.5 * (_noise(random, 12) + 0.4 * _noise(random, 40))))[..., None]
    slope = np.gradient(relief, axis=0) + np.gradient(relief, axis=1)
    vessels = np.exp(-((14 * (_noise(random, 10) + 0.25 * _noise(random, 36))) ** 2))[..., None]
    shine = np.clip(slope * 14 + 0.35 * _noise(random, 130) - 1.55, 0, 1)[..., None]
    flesh = (blend * colors[0] + (1 - blend) * colors[1]) * (1 - vessels * [0.15, 0.45, 0.35])
    return Image.fromarray(np.clip(flesh * (1 + 2.6 * slope[..., None]) + 330 * shine, 0, 255).astype(np.uint8))


def _lens() -> Image.Image:
    """Light that falls off towards a circular mask."""
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    radius = np.hypot(rows - HEIGHT / 2, columns - WIDTH / 2) / _RADIUS
    light = (1 - 0.45 * radius**2) * np.clip((1 - radius) * 60, 0, 1)
    return Image.fromarray((255 * light.clip(0)).astype(np.uint8)).convert("RGB")


def _blob(draw: ImageDraw.ImageDraw, center: Point, size: Point, color: Color) -> None:
    """An ellipse, shaded to look round and wet."""
    for step in range(10):
        scale, light = 1 - step / 11, 0.6 + step * 0.055
        x, y = center[0] - size[0] * step / 45, center[1] - size[1] * step / 32
        shade = (*(min(255, round(channel * light)) for channel in color[:3]), *color[3:])
        draw.ellipse((x - size[0] * scale, y - size[1] * scale, x + size[0] * scale, y + size[1] * scale), shade)
    draw.ellipse((x - size[0] / 9, y - size[1] / 4, x + size[0] / 9, y - size[1] / 7), (255, 255, 255, 170))


def _shaft(draw: ImageDraw.ImageDraw, port: Point, tip: Point, width: float, color: Color) -> float:
    """A rod that narrows with distance, and its shadow. Returns the direction in which it points."""
    angle = math.atan2(tip[1] - port[1], tip[0] - port[0])
    draw.line((port[0], port[1] + 20, tip[0], tip[1] + 9), (20, 0, 0, 70), round(width * 1.3))
    for scale, gleam in ((1, -25), (0.75, 0), (0.45, 25), (0.14, 95)):
        across = [(port, 1), (tip, 0.45), (tip, -0.45), (port, -1)]
        corners = [_step(point, angle + math.pi / 2, side * scale * width) for point, side in across]
        draw.polygon(corners, tuple(min(255, max(0, channel + gleam)) for channel in color))
    return angle


def _jaws(draw: ImageDraw.ImageDraw, tip: Point, angle: float, gape: float, length: float) -> None:
    for side in (-1, 1):
        base = [_step(tip, angle + side * math.pi / 2, reach) for reach in (-1, 8)]
        draw.polygon([*base, _step(tip, angle + side * gape, length)], (214, 218, 226), (96, 98, 108))


def _step(point: Point, angle: float, length: float) -> Point:
    return point[0] + length * math.cos(angle), point[1] + length * math.sin(angle)


def _near(organ: Point, time: float, right: float, down: float) -> Point:
    """Where a working hand holds its instrument's tip."""
    return organ[0] + right + 14 * math.sin(1.3 * time), organ[1] + down + 10 * math.cos(0.9 * time)


def _expose(draw: ImageDraw.ImageDraw, organ: Point, share: float, time: float) -> None:
    _blob(draw, (organ[0] + 16, organ[1] - 16), (26 + 16 * share, 18 + 10 * share), (150, 178, 150))
    tip = _near(organ, time, -38, 22)
    _jaws(draw, tip, _shaft(draw, (20, 230), tip, 20, (52, 52, 60)), 0.3 + 0.2 * math.sin(2 * time), 36)


def _dissect(draw: ImageDraw.ImageDraw, organ: Point, share: float, time: float) -> None:
    _blob(draw, (organ[0] - 22, organ[1] - 8), (58, 40), (140, 176, 150))
    for burn in range(2 + round(10 * share)):
        x, y = _step((organ[0] - 14, organ[1] - 8), 1.5 - burn * 0.24, 54)
        draw.ellipse((x - 7, y - 5, x + 7, y + 5), (48, 26, 18, 190))
    tip = _near(organ, time, 56, 12)
    bend = _step(tip, angle := _shaft(draw, (380, 200), tip, 16, (30, 44, 96)), 22)
    draw.line((tip, bend, _step(bend, angle + 1.6, 13)), (228, 228, 232), 4, joint="curve")
    for puff in range(4):
        age = (0.5 * time + puff / 4) % 1
        draw.circle((bend[0] + 14 * age, bend[1] - 70 * age), 8 + 26 * age, (235, 235, 240, round(60 * (1 - age))))


def _clip(draw: ImageDraw.ImageDraw, organ: Point, share: float, time: float) -> None:
    _shaft(draw, (organ[0] - 40, -20), (organ[0] + 4, HEIGHT + 20), 26, (214, 186, 168))
    for clip in range(1 + int(2.99 * share)):
        x, y = organ[0] - 26 + 5 * clip, organ[1] - 52 + 27 * clip
        draw.line((x - 25, y + 4, x + 25, y - 4, x - 22, y + 11), (112, 116, 130), 5, joint="curve")
    tip = _near(organ, time, 48, 36)
    _jaws(draw, tip, _shaft(draw, (390, 170), tip, 34, (160, 164, 176)), 0.32 + 0.12 * math.sin(1.7 * time), 50)


def _bag(draw: ImageDraw.ImageDraw, organ: Point, share: float, time: float) -> None:
    center, size = (organ[0], organ[1] + 10), (98 - 14 * share, 72 - 8 * share)
    _blob(draw, center, (40, 28), (110, 160, 120))
    _blob(draw, center, size, (176, 208, 240, 64))
    for fold in range(7):
        draw.line((center[0] + 40, center[1] - 56, *_step(center, 1 + fold * 0.4, size[1])), (255, 255, 255, 110), 2)
    tip = _near(organ, time, 58, -62)
    _jaws(draw, tip, _shaft(draw, (350, -20), tip, 18, (52, 52, 60)), 0.12, 30)


def _rinse(draw: ImageDraw.ImageDraw, organ: Point, share: float, time: float) -> None:
    _blob(draw, (organ[0], organ[1] + 36), (96 - 30 * share, 46 - 14 * share), (120, 8, 20, 150))
    tip = _near(organ, time, -24, -24)
    angle = _shaft(draw, (50, -20), tip, 15, (176, 180, 188))
    for drop in range(22):
        age = (1.4 * time + drop * 0.37) % 1
        place = _step(tip, angle + 0.35 * math.sin(drop * 2.4), 80 * age)
        draw.circle(place, 2 + 4 * age, (225, 238, 255, 120), (255, 255, 255, 190))


_PALETTES = {
    "Exposure": [(238, 190, 84), (226, 150, 84)],
    "Dissection": [(214, 104, 100), (226, 138, 122)],
    "Clipping": [(140, 74, 104), (172, 104, 128)],
    "Bagging": [(132, 72, 56), (168, 112, 78)],
    "Rinsing": [(186, 40, 42), (140, 28, 36)],
}
PHASES = tuple(_PALETTES)
_ACTIONS: dict[str, Callable[[ImageDraw.ImageDraw, Point, float, float], None]] = dict(
    zip(PHASES, (_expose, _dissect, _clip, _bag, _rinse), strict=True)
)
