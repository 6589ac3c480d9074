"""Synthetic bench-top exercises before a fixed camera, whose steps last seconds and repeat.

In `drill`, six steps of 4 s follow each other in a cycle. They come in pairs that show the same pictures in opposite
order, so looks alone can get half of them right. `knots` is less tidy: an opening step, two or three throws of four
steps, and a closing one, at each trainee's own pace, with their own detours, table and camera position.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from alf_surg import Segment, Timeline
from alf_surg.video.write import write_video

RATE, SIDE = 12, 256

# Where the left and the right tool's tips go in each step, as (x, y, x, y) in shares of the picture.
REST = (0.25, 0.6, 0.75, 0.6)
DRILL = {
    "Reach": [(0.55, 0.35, 0.75, 0.6)],
    "Return": [REST],
    "Lift": [(0.25, 0.6, 0.7, 0.2)],
    "Lower": [REST],
    "Spread": [(0.08, 0.8, 0.92, 0.8)],
    "Gather": [REST],
}
KNOTS = {
    "Reach right": [(0.25, 0.6, 0.58, 0.5)],
    "Reach left": [(0.42, 0.52, 0.65, 0.5)],
    "Loop": [(0.55, 0.4, 0.56, 0.48), (0.58, 0.55, 0.55, 0.48), (0.45, 0.5, 0.55, 0.48), (0.5, 0.4, 0.55, 0.48)],
    "Catch": [(0.48, 0.45, 0.45, 0.6), (0.47, 0.47, 0.48, 0.58)],
    "Pull": [(0.18, 0.5, 0.82, 0.55)],
    "Drop": [(0.2, 0.5, 0.8, 0.55), (0.25, 0.7, 0.75, 0.7)],
}


def render(folder: Path, exercise: str, seed: int) -> Timeline:
    """Write one trainee's recording, unless it is there already, and return its truth."""
    random, tidy = np.random.default_rng(seed), exercise == "drill"
    steps = DRILL if tidy else KNOTS
    first, *throw, last = steps
    names = list(steps) * 3 if tidy else [first, *throw * random.integers(2, 4), last]
    pace = 5 * random.lognormal(0, 0.25)
    seconds = np.full(len(names), 4.0) if tidy else pace * random.lognormal(0, 0.35, len(names))
    edges = np.concatenate([[0], np.round(np.cumsum(seconds) * RATE) / RATE])

    times, places = [0.0], [np.array(REST)]
    for name, start, end in zip(names, edges, edges[1:], strict=False):
        times += list(np.linspace(start, end, len(steps[name]) + 1)[1:])
        places += list(steps[name] + random.normal(0, 0.01 if tidy else 0.04, (len(steps[name]), 4)))
    clock = np.arange(round(edges[-1] * RATE)) / RATE
    tips = np.stack([np.interp(clock, times, column) for column in np.transpose(places)], 1)
    for period in (1.3, 3.1):  # tremor and hesitation
        tips += (0.003 if tidy else 0.012) * np.sin(2 * np.pi * (clock[:, None] / period + random.random(4)))

    if not (path := folder / f"{exercise}{seed}.mp4").exists():
        write_video(path, _pictures(tips + np.tile(random.normal(0, 0.02, 2), 2), random), RATE, {"threads": "1"})
    return Timeline(path.stem, tuple(map(Segment, edges[:-1].tolist(), edges[1:].tolist(), names)))


def _pictures(tips: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    cloth = random.normal((150, 120, 110), 12) + random.normal(0, 12, (12, 12, 1))
    table = Image.fromarray(cloth.clip(0, 255).astype(np.uint8)).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    knot = tuple(SIDE * random.normal((0.5, 0.65), 0.02))
    ImageDraw.Draw(table).line([(0, knot[1]), (SIDE, knot[1])], (200, 170, 70), 20)
    for left, right in SIDE * tips.reshape(-1, 2, 2):
        draw = ImageDraw.Draw(picture := table.copy())
        draw.line([tuple(left), knot, tuple(right)], (20, 20, 60), 2)
        for tip, port in ((left, np.array([-60, 40])), (right, np.array([SIDE + 60, 40]))):
            wrist = tuple(tip + 28 * (port - tip) / np.linalg.norm(port - tip))
            draw.line([tuple(port), wrist], (35, 35, 40), 16)
            draw.line([wrist, tuple(tip)], (205, 205, 215), 8)
        yield np.asarray(picture)
