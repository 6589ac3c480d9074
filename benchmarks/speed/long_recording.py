"""A 25 fps recording made from a real operation of which only one frame in four seconds is at hand.

The operation's frames follow each other as they did, so its phases change as real ones do. Drift and grain are added,
and the bit rates are those of real recordings, so that it costs about as much to decode.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from alf_surg.video.frames import read_frames
from alf_surg.video.picture import Picture
from alf_surg.video.write import write_video

RATE = 25
KEY_FRAME_INTERVAL = 250
OPERATION_SECONDS = 1200
"""The operation is played in this time."""


class Format(NamedTuple):
    width: int
    height: int
    kilobits: int


FORMATS = {"480p": Format(854, 480, 1100), "1080p": Format(1920, 1080, 2800)}


def make_recording(operation: Path, target: Path, size: Format, seconds: int = OPERATION_SECONDS) -> None:
    """Write the first `seconds` of the operation. Key frames are evenly spaced, never lined up with the changes."""
    stills = [picture for _, picture in read_frames(operation, fps=0.25)]
    options = {"b": f"{size.kilobits}k", "g": str(KEY_FRAME_INTERVAL)}
    write_video(
        target,
        _pictures(stills, size, seconds),
        RATE,
        options | {"preset": "veryfast", "x264-params": "scenecut=0:ref=3"},
    )


def _pictures(stills: list[Picture], size: Format, seconds: int) -> Iterator[Picture]:
    margin = size.width // 16
    field = size.width - 2 * margin, size.height
    grain = np.random.default_rng(0).integers(0, 7, (size.height + 64, field[0], 1), np.uint8).repeat(3, axis=2)
    for number in range(seconds * RATE):
        time = number / RATE
        index, passed = divmod(time / OPERATION_SECONDS * (len(stills) - 1), 1)
        fade = max(0.0, (passed - 0.9) / 0.1)
        still = cv2.addWeighted(stills[int(index)], 1 - fade, stills[int(index) + 1], fade, 0)
        drift = cv2.getRotationMatrix2D((125, 125), 1.5 * math.sin(1.1 * time), 1.06 + 0.02 * math.sin(1.7 * time))
        drift[:, 2] += 4 * math.sin(2.3 * time), 3 * math.cos(1.9 * time)
        view = cv2.resize(cv2.warpAffine(still, drift, still.shape[1::-1], borderMode=cv2.BORDER_REFLECT), field)
        grainy = cv2.add(view, grain[number * 37 % 64 :][: size.height])
        yield cv2.copyMakeBorder(grainy, 0, 0, margin, margin, cv2.BORDER_CONSTANT)
