"""What a user hands to `fit`: read and checked before any model is loaded, then embedded."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from accelerate import Accelerator

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Segment, Timeline, sample_times
from alf_surg.data.operations import Operation
from alf_surg.data.shots import plan_shots
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.sharing import my_share
from alf_surg.inference.refine import coarse_times
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import read_labels
from alf_surg.models.alf_surg.configuration import AlfSurgConfig
from alf_surg.video.find import Videos, find_recordings

Labels = str | os.PathLike[str] | Mapping[str, Timeline]
"""A label file or folder, or timelines by the names of their recordings."""
MAX_UNLABELLED = 40
"""They are taken in the order of their fingerprints, which is as good as random."""


class Lesson(NamedTuple):
    recordings: list[Recording]
    labels: list[Timeline]
    """One for each recording; without segments if it has no labels."""
    procedure: Procedure

    @property
    def shown(self) -> set[str]:
        """The phases that have an example."""
        return {segment.phase for timeline in self.labels for segment in timeline}


def read_lesson(
    videos: Videos, labels: Labels, procedure: Procedure | None, options: LabelOptions | None = None
) -> Lesson:
    """Bind labels to recordings. With no procedure, the phases are the labels' names."""
    recordings = sorted(find_recordings(videos), key=lambda recording: (recording.fingerprint, recording.name))
    if isinstance(labels, Mapping):
        timelines = _checked(labels, recordings, procedure)
    else:
        timelines = read_labels(labels, recordings, procedure, options)
    bound = [replace(timelines.get(one.name, Timeline("", ())), video=one.name) for one in recordings]
    by_time = sorted((segment.start, segment.phase) for timeline in bound for segment in timeline)
    if not by_time:
        raise AlfSurgError("Nothing is labelled. Label a stretch of at least two phases.")
    return Lesson(recordings, bound, procedure or Procedure.from_names(phase for _, phase in by_time))


def taught_procedure(lesson: Lesson, source: object) -> Procedure:
    """The procedure without the phases that have no example, of which the user is told."""
    if len(shown := lesson.shown) < 2:
        raise AlfSurgError(f"{source}: only {shown.pop()} is labelled, but fitting needs at least two phases.")
    if missing := [name for name in lesson.procedure.names if name not in shown]:
        warn(f"Left out, since the labels have no example: {', '.join(missing)}.")
    return lesson.procedure.keep(shown)


def fewer_unlabelled(lesson: Lesson) -> Lesson:
    """The lesson with at most `MAX_UNLABELLED` unlabelled recordings, so that an archive need not be embedded."""
    spare = [index for index, timeline in enumerate(lesson.labels) if not timeline.segments][MAX_UNLABELLED:]
    if spare:
        warn(f"Of the {len(spare) + MAX_UNLABELLED} recordings without labels, {MAX_UNLABELLED} are used.")
    kept = sorted(set(range(len(lesson.labels))) - set(spare))
    return lesson._replace(recordings=[lesson.recordings[i] for i in kept], labels=[lesson.labels[i] for i in kept])


def embed_lesson(
    lesson: Lesson,
    embedder: Embedder,
    config: AlfSurgConfig,
    shot_limit: int | None,
    dense: bool,
    accelerator: Accelerator | None = None,
    progress: Progress = silent,
) -> list[Operation]:
    """Embed the shots and, for the workflow method, a coarse pass. An `accelerator`'s processes share the work."""
    wanted: dict[str, list[np.ndarray]] = {recording.name: [] for recording in lesson.recordings}
    for shots in plan_shots(lesson.labels, config.phases, config.fps, config.chunk_frames, shot_limit):
        for shot in shots:
            wanted[shot.video].append(shot.times)
    for recording in lesson.recordings if config.method == "workflow" else ():
        wanted[recording.name].append((sample_times if dense else coarse_times)(recording.duration, config.fps))
    times = {name: np.unique(np.concatenate(parts)) for name, parts in wanted.items() if parts}

    if accelerator is not None and accelerator.num_processes > 1:
        for recording in my_share([one for one in lesson.recordings if one.name in times]):
            embedder.embed(recording, times[recording.name], progress)
        accelerator.wait_for_everyone()
    operations, total, done = [], sum(map(len, times.values())), 0
    for recording, labels in zip(lesson.recordings, lesson.labels, strict=True):
        if recording.name in times:
            progress("All recordings", done, total)
            operations.append(Operation(embedder.embed(recording, times[recording.name], progress), labels))
            done += len(times[recording.name])
    progress("All recordings", total, total)
    return operations


def _checked(
    labels: Mapping[str, Timeline], recordings: list[Recording], procedure: Procedure | None
) -> dict[str, Timeline]:
    names = {recording.name for recording in recordings}
    if strangers := [name for name in labels if name not in names]:
        warn(f"Labels of videos that were not given are left out: {', '.join(strangers)}.")
    given = {name: timeline for name, timeline in labels.items() if name in names and timeline.segments}
    if not given:
        return {}
    known = procedure or Procedure.from_names(segment.phase for timeline in given.values() for segment in timeline)

    def bound(segment: Segment) -> Segment:
        if (phase := known.find(segment.phase)) is None:
            raise AlfSurgError(f"{segment.phase!r} is not a phase. Did you mean {known.nearest(segment.phase)!r}?")
        return replace(segment, phase=phase)

    return {
        name: Timeline(name, tuple(sorted(map(bound, one), key=lambda row: row.start))) for name, one in given.items()
    }
