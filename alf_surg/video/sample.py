"""Four short synthetic operations with their labels, for the demo and the tests."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alf_surg.core.atomic import write_text
from alf_surg.core.procedure import Phase, Procedure
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.video.picture import Picture
from alf_surg.video.scene import Scene
from alf_surg.video.write import write_video

RATE = 5
LABELED_SECONDS = 16

PROCEDURE = Procedure(
    name="synthetic",
    written_by="model-written, for synthetic video",
    ordered=True,
    phases=(
        Phase(
            name="Exposure",
            description="A grasper pushes yellow fat aside to uncover a green organ.",
            atoms=("A grasper pushes yellow fat aside.", "A grasper uncovers a green organ."),
        ),
        Phase(
            name="Dissection",
            description="A blue hook burns around the green organ, raising smoke.",
            atoms=("A blue hook touches pink tissue.", "A hook burns a dark line around the organ."),
        ),
        Phase(
            name="Clipping",
            description="A steel clip applier places clips across a pale duct.",
            atoms=("A clip applier opens beside a pale duct.", "A clip applier leaves metal clips on the duct."),
        ),
        Phase(
            name="Bagging",
            description="A grasper closes a pale blue bag around the organ.",
            atoms=("A pale blue bag covers the organ.", "A grasper draws the bag shut."),
        ),
        Phase(
            name="Rinsing",
            description="An irrigator sprays water on a pool of blood.",
            atoms=("An irrigator sprays water on red tissue.", "An irrigator drains a pool of blood."),
        ),
    ),
)
_SECONDS = {
    "operation1": (24, 40, 24, 20, 20),
    "operation2": (20, 48, 28, 24, 24),
    "operation3": (28, 36, 20, 24, 28),
    "operation4": (22, 45, 26, 21, 26),
}


class Sample(NamedTuple):
    videos: Path
    """A folder of three operations."""
    labels: Path
    """One stretch of each phase in each of the three."""
    procedure: Path
    unseen: Path
    """A fourth operation, outside that folder."""
    truth: Path
    """All four, labelled from start to end."""


def render_sample(folder: str | os.PathLike[str]) -> Sample:
    """Render the synthetic operations into a folder. The result is always the same."""
    root = Path(folder)
    timelines = [_timeline(name, seconds) for name, seconds in _SECONDS.items()]
    *seen, unseen = timelines
    sample = Sample(
        root / "videos", root / "labels.csv", root / "procedure.yaml", root / f"{unseen.video}.mp4", root / "truth.csv"
    )
    paths = [*(sample.videos / f"{timeline.video}.mp4" for timeline in seen), sample.unseen]
    with ThreadPoolExecutor() as pool:
        list(pool.map(_render, paths, timelines, range(len(paths))))
    write_text(sample.labels, _table([Timeline(one.video, tuple(map(_middle, one))) for one in seen]))
    write_text(sample.truth, _table(timelines))
    PROCEDURE.save(sample.procedure)
    return sample


def _timeline(name: str, seconds: Sequence[int]) -> Timeline:
    edges = np.cumsum([0, *seconds]).tolist()
    return Timeline(name, tuple(map(Segment, edges[:-1], edges[1:], PROCEDURE.names)))


def _middle(segment: Segment) -> Segment:
    start = segment.start + (segment.duration - LABELED_SECONDS) // 2
    return Segment(start, start + LABELED_SECONDS, segment.phase)


def _table(timelines: Sequence[Timeline]) -> str:
    rows = (f"{one.video},{segment.start},{segment.end},{segment.phase}\n" for one in timelines for segment in one)
    return "video,start,end,phase\n" + "".join(rows)


def _render(path: Path, timeline: Timeline, seed: int) -> None:
    write_video(path, _pictures(timeline, Scene(seed)), RATE, {"preset": "superfast", "g": "20", "threads": "1"})


def _pictures(timeline: Timeline, scene: Scene) -> Iterator[Picture]:
    for segment in timeline:
        for seconds in np.arange(segment.start * RATE, segment.end * RATE) / RATE:
            yield scene.picture(segment.phase, (seconds - segment.start) / segment.duration, seconds)
