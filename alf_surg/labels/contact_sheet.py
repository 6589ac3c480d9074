"""A contact sheet: a few frames of each recording, cropped as the backbone gets them, with their labels."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from alf_surg.core.atomic import atomic_path
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import UNLABELED, Timeline, clock
from alf_surg.video.crop import crop_margins
from alf_surg.video.frames import frames_at
from alf_surg.video.outside import Censor
from alf_surg.video.sketch import shows_nothing, sketch

COLUMNS = 7
TILE = (200, 150)
LINE = 18
GAP = 6
SUFFIXES = (".jpg", ".jpeg", ".png")


class Strip(NamedTuple):
    """One recording's row of the sheet."""

    title: str
    tiles: list[tuple[str, Image.Image]]


def take_strip(recording: Recording, labels: Timeline) -> Strip:
    phases, censor = list(labels.durations()), Censor(recording)
    tiles = []
    for time, picture in frames_at(recording, _moments(recording, labels)):
        index = labels.indices_at([time], phases)[0]
        words = (
            clock(time),
            "(blank)" * bool(shows_nothing(sketch(picture))),
            "" if index == UNLABELED else phases[index],
        )
        tile = ImageOps.contain(Image.fromarray(censor(crop_margins(picture))), TILE, Image.Resampling.BILINEAR)
        tiles.append((" ".join(filter(None, words)), tile))
    return Strip(recording.name, tiles)


def write_contact_sheet(strips: Sequence[Strip], path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise AlfSurgError(f"{path}: a contact sheet's name must end in .jpg or .png.")
    width, height = TILE[0] + GAP, TILE[1] + 2 * LINE + 2 * GAP
    sheet = Image.new("RGB", (GAP + COLUMNS * width, GAP + len(strips) * height), "white")
    pen, large, small = ImageDraw.Draw(sheet), ImageFont.load_default(14), ImageFont.load_default(12)
    for row, strip in enumerate(strips):
        top = GAP + row * height
        pen.text((GAP, top), " ".join(strip.title.split())[:160], "black", large)
        for column, (caption, tile) in enumerate(strip.tiles):
            left = GAP + column * width
            sheet.paste(tile, (left, top + LINE))
            pen.text((left, top + LINE + tile.height + 2), " ".join(caption.split())[:32], "black", small)
    with atomic_path(path) as draft:
        sheet.save(draft, quality=90)
        draft.chmod(0o600)


def _moments(recording: Recording, labels: Timeline) -> list[float]:
    """The middle of each phase's longest stretch; then, until the row is full, the time furthest from those."""
    longest = {segment.phase: segment for segment in sorted(labels, key=lambda segment: segment.duration)}
    moments = [(segment.start + segment.end) / 2 for segment in longest.values()][:COLUMNS]
    evenly = [(column + 0.5) * recording.duration / COLUMNS for column in range(COLUMNS)]
    while len(moments) < COLUMNS:
        moments.append(max(evenly, key=lambda time: min((abs(time - other) for other in moments), default=0)))
    return moments
