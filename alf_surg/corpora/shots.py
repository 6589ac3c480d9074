"""Support sets: drawn from training operations only, spread over them, and saved so that a run can be repeated."""

import math
import os
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.corpora.corpus import Corpus
from alf_surg.labels.cells import csv_text
from alf_surg.labels.formats import read_file
from alf_surg.labels.options import LabelOptions


class Shot(NamedTuple):
    """Consecutive frames of one phase, in seconds, end excluded."""

    video: str
    start: float
    end: float
    phase: str


def draw_shots(corpus: Corpus, shots: int, *, frames: int = 8, fps: float = 1.0, seed: int = 0) -> list[Shot]:
    """`shots` stretches of `frames` frames for each phase, none overlapping another.

    No operation gives a phase a second shot before every one has given a first. With one seed, a smaller set is part
    of a larger one. A stretch shorter than a shot is taken, whole, only when the full ones have run out.
    """
    if shots < 1 or frames < 1 or not 0 < fps < math.inf:
        raise AlfSurgError(f"Shots, frames and fps must be above 0, not {shots}, {frames} and {fps}.")
    training = corpus.labels_of("train")
    if not training:
        raise AlfSurgError(f"{corpus.name}: has no training operations to draw shots from.")
    drawn = []
    for phase in corpus.procedure.names:
        chance = random.Random(f"{seed} {phase}")
        offers = [_offers(training[name], phase, frames, fps, chance) for name in sorted(training)]
        full, short = (_in_turn(lists, chance) for lists in zip(*offers, strict=True))
        own = [*full, *short][:shots]
        if len(own) < shots:
            warn(f"{corpus.name}: the training operations hold only {len(own)} of {shots} shots of {phase!r}.")
        drawn += own
    return drawn


def as_timelines(shots: Iterable[Shot]) -> dict[str, Timeline]:
    """Shots as the labels that `fit` takes."""
    segments = defaultdict(list)
    for shot in sorted(shots):
        segments[shot.video].append(Segment(shot.start, shot.end, shot.phase))
    return {video: Timeline(video, tuple(own)) for video, own in segments.items()}


def save_shots(shots: Iterable[Shot], path: str | os.PathLike[str]) -> None:
    """Write a row a shot, as an ordinary label file."""
    write_text(path, csv_text([Shot._fields, *shots]))


def load_shots(path: str | os.PathLike[str], corpus: Corpus) -> list[Shot]:
    """Read saved shots. One that is not in a training operation, or not of the phase that it claims, is refused."""
    shots = []
    for sheet in read_file(Path(path), LabelOptions()):
        for row in sheet.rows:
            if row.video not in corpus.splits.get("train", ()):
                split = next((split for split, names in corpus.splits.items() if row.video in names), None)
                problem = f"is a {split} operation" if split else "is no operation"
                raise AlfSurgError(
                    f"{sheet.where(row)}: {row.video} {problem} of {corpus.name} {corpus.split}. "
                    "Shots must come from training operations."
                )
            shot = Shot(row.video, row.start, row.end, corpus.procedure.find(row.phase) or row.phase)
            if not is_labeled(shot, corpus):
                raise AlfSurgError(f"{sheet.where(row)}: {corpus.name} does not label that time {shot.phase!r}.")
            shots.append(shot)
    return shots


def is_labeled(shot: Shot, corpus: Corpus) -> bool:
    """Whether the corpus gives all of the shot's time the shot's phase."""
    stretches = (each for each in corpus.timelines[shot.video] if each.phase == shot.phase)
    return any(each.start - 1e-6 <= shot.start < shot.end <= each.end + 1e-6 for each in stretches)


def _offers(
    timeline: Timeline, phase: str, frames: int, fps: float, chance: random.Random
) -> tuple[list[Shot], list[Shot]]:
    """One operation's full and short shots of a phase. Each stretch is tiled from a random sampling time."""
    full, short = [], []
    for segment in (each for each in timeline if each.phase == phase and each.confidence is None):
        first, past = math.ceil(segment.start * fps - 1e-6), math.floor(segment.end * fps + 1e-6)
        if past - first < frames:
            short.append(Shot(timeline.video, segment.start, segment.end, phase))
            continue
        starts = range(first + chance.randint(0, (past - first) % frames), past - frames + 1, frames)
        full += [Shot(timeline.video, round(at / fps, 6), round((at + frames) / fps, 6), phase) for at in starts]
    return full, short


def _in_turn(offers: Sequence[list[Shot]], chance: random.Random) -> list[Shot]:
    """One shot from each operation, then a second from each, and so on; all in random order."""
    shuffled = [chance.sample(own, len(own)) for own in chance.sample(offers, len(offers))]
    return [shot for turn in zip_longest(*shuffled) for shot in turn if shot]
