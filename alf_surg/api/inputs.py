"""What a user hands over, as recordings with their labels: checked before any model is loaded, then embedded."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from alf_surg.core.arrays import Floats
from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import UNNAMED, Part, Recording
from alf_surg.core.timeline import Timeline
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.embedding.sharing import my_share
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import Labels, read_labels
from alf_surg.stages import Operation
from alf_surg.study.examples import labels_in
from alf_surg.video.copies import originals
from alf_surg.video.find import Video, find_recordings
from alf_surg.video.fingerprint import joint_fingerprint
from alf_surg.video.picture import Picture

if TYPE_CHECKING:
    from accelerate import Accelerator

TimedFrames = Iterable[tuple[float, Picture]]
"""What `read_frames` yields."""
Footage = Video | TimedFrames | Iterable[Video | TimedFrames] | Mapping[str, TimedFrames]
"""Files, folders, frames (by name, unless they come straight from `read_frames`), or a split of our data sets."""
MAX_UNLABELED = 40
"""They are taken in the order of their fingerprints, which is as good as random."""


@dataclass(frozen=True)
class InMemory(Recording):
    """Frames that were handed over as pictures. They are embedded at once, and nothing of them is stored."""

    embeddings: Embeddings = field(compare=False, kw_only=True)


def is_split(source: object) -> bool:
    return hasattr(source, "column_names")


def open_footage(footage: Any, embedder: Callable[[], Embedder]) -> list[Recording]:
    """The recordings in any `Footage`. Only frames need the embedder."""

    def in_memory(name: str, frames: TimedFrames) -> InMemory:
        try:
            embeddings = embedder().embed_frames(frames)
        except (TypeError, ValueError) as error:
            raise AlfSurgError(f"{name}: frames must be (seconds, picture) pairs, as `read_frames` yields.") from error
        if not len(embeddings) or embeddings.times[0] < 0 or not (np.diff(embeddings.times) > 0).all():
            raise AlfSurgError(f"{name}: there must be at least one frame, and the frames' times must rise from 0.")
        content = joint_fingerprint([name, np.asarray(embeddings.sketches).tobytes()])
        return InMemory(name, (Part(Path(name), embeddings.duration),), content, embeddings=embeddings)

    if is_split(footage):
        from alf_surg.data.corpora import recordings_of

        return list(recordings_of(footage))
    if isinstance(footage, Mapping):
        return [in_memory(str(name), frames) for name, frames in footage.items()]
    if hasattr(footage, "recording") or isinstance(footage, str | os.PathLike | Recording):
        footage = [footage]
    if not isinstance(footage, Iterable) or hasattr(footage, "columns"):
        raise AlfSurgError(f"A {type(footage).__name__} is not video. Give files, folders or frames.")
    first = next(items := iter(footage), None)
    if isinstance(first, tuple | np.ndarray):
        return [in_memory(UNNAMED, chain([first], items))]  # type: ignore[list-item]
    given = [] if first is None else [first, *items]
    files = [one for one in given if isinstance(one, str | os.PathLike | Recording)]
    named = [one for one in given if hasattr(one, "recording")]
    if len(files) + len(named) < len(given):
        raise AlfSurgError("Give files or folders, or frames by the names that the labels use: {'case1': frames}.")
    return [*find_recordings(files), *(in_memory(frames.recording.name, frames) for frames in named)]


def embed(embedder: Embedder, recording: Recording, times: Floats, progress: Progress = silent) -> Embeddings:
    return recording.embeddings if isinstance(recording, InMemory) else embedder.embed(recording, times, progress)


class Labeled(NamedTuple):
    recordings: list[Recording]
    labels: list[Timeline]
    """One for each recording; without segments if it has no labels."""
    procedure: Procedure

    @property
    def shown(self) -> set[str]:
        """The phases that have an example."""
        return {segment.phase for timeline in self.labels for segment in timeline}

    def with_fewer_unlabeled(self) -> "Labeled":
        """With at most `MAX_UNLABELED` unlabelled recordings, so that an archive need not be embedded."""
        spare = [index for index, timeline in enumerate(self.labels) if not timeline.segments][MAX_UNLABELED:]
        if spare:
            warn(f"Of the {len(spare) + MAX_UNLABELED} recordings without labels, {MAX_UNLABELED} are used.")
        kept = sorted(set(range(len(self.labels))) - set(spare))
        return self._replace(recordings=[self.recordings[i] for i in kept], labels=[self.labels[i] for i in kept])

    def embed(
        self,
        embedder: Embedder,
        times: Sequence[Floats],
        accelerator: "Accelerator | None" = None,
        progress: Progress = silent,
    ) -> list[Operation]:
        """Each recording that has any times, at those. An `accelerator`'s processes share the work."""
        jobs = {one: (at, its) for one, at, its in zip(self.recordings, times, self.labels, strict=True) if len(at)}
        if accelerator is not None and accelerator.num_processes > 1:
            for recording in my_share(list(jobs)):
                embed(embedder, recording, jobs[recording][0], progress)
            accelerator.wait_for_everyone()
        operations, total, done = [], sum(map(len, times)), 0
        for recording, (wanted, labels) in jobs.items():
            progress("All recordings", done, total)
            operations.append(Operation(embed(embedder, recording, wanted, progress), labels))
            done += len(wanted)
        progress("All recordings", total, total)
        return operations


def bind_labels(
    recordings: Sequence[Recording], labels: Labels, procedure: Procedure | None, options: LabelOptions | None = None
) -> Labeled:
    """Copies of a recording become one, with the labels of all. With no procedure, the phases are the labels' names."""
    recordings = sorted(recordings, key=lambda recording: (recording.fingerprint, recording.name))
    timelines = _read(labels, recordings, procedure, options, guesses=True)
    first = originals(one for one in recordings if not isinstance(one, InMemory))
    if copies := {name: original.name for name, original in first.items() if original.name != name}:
        warn(f"Copies count as one recording: {', '.join(f'{name} is {its}' for name, its in copies.items())}.")
        recordings = [one for one in recordings if one.name not in copies]
        joined = [replace(timeline, video=copies.get(name, name)) for name, timeline in timelines.items()]
        timelines = read_labels(joined, recordings, procedure)
    bound = [replace(timelines.get(one.name, Timeline("", ())), video=one.name) for one in recordings]
    by_time = sorted((segment.start, segment.phase) for timeline in bound for segment in timeline)
    if not by_time:
        raise AlfSurgError("Nothing is labelled. Label a stretch of at least two phases.")
    return Labeled(recordings, bound, procedure or Procedure.from_names(phase for _, phase in by_time))


def persons_labels(
    labels: "Labels | None", recording: Recording, procedure: Procedure, options: LabelOptions | None = None
) -> Timeline:
    """The rows about one recording that have no confidence. A lone `Timeline` is about it, whatever its name."""
    if isinstance(labels, Timeline):
        labels = replace(labels, video=recording.name)
    found = {} if labels is None else _read(labels, [recording], procedure, options)
    timeline = found.get(recording.name, Timeline(recording.name, ()))
    return replace(timeline, segments=tuple(row for row in timeline if row.confidence is None))


def _read(
    labels: Labels,
    recordings: Sequence[Recording],
    procedure: Procedure | None,
    options: LabelOptions | None,
    guesses: bool = False,
) -> dict[str, Timeline]:
    """Frames without a name take the labels of one video, whichever it is."""
    if [recording.name for recording in recordings] == [UNNAMED]:
        labels = [replace(one, video=UNNAMED) for one in read_labels(labels, None, procedure, options).values()]
        if len(labels) > 1:
            raise AlfSurgError("The labels are about several videos. Give the frames by name: {'case1': frames}.")
    return labels_in(labels, recordings, procedure, options, guesses=guesses)
