"""The one interface: a method is given a task, and returns a predictor."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline, sample_times
from alf_surg.corpora.shots import Shot, as_timelines
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.paper.shots import plan_chunks
from alf_surg.stages import Operation


class Labels(StrEnum):
    """Which labels a method is given. Test labels are never among them."""

    NONE = "none"
    SHOTS = "shots"
    VALIDATION = "shots, and as many again to tune on"
    ALL = "all training labels"


class Sight(StrEnum):
    """What a method does with the pictures."""

    NONE = "never looks"
    FROZEN = "reads cached embeddings"
    TRAINED = "trains the encoder"


class Frame(NamedTuple):
    """A labelled frame."""

    video: str
    time: float
    phase: int


@dataclass(frozen=True)
class Task:
    """All that a method may learn from."""

    procedure: Procedure
    """With only the phases that its labels show."""
    recordings: Mapping[str, Recording]
    """The training and validation operations."""
    training: tuple[str, ...]
    labels: Sequence[Shot]
    """The shots or, for a fully supervised method, every labelled stretch of the training operations."""
    validation: Sequence[Shot]
    fps: float
    chunk_frames: int
    seed: int
    step_limit: int | None
    """Of steps that train an encoder."""
    open_embedder: Callable[[], Embedder]
    embed: Callable[[Recording], Embeddings]
    progress: Progress

    def times(self, recording: Recording) -> NDArray[np.float64]:
        return sample_times(recording.duration, self.fps)

    def frames(self, stretches: Iterable[Shot]) -> list[Frame]:
        """The sampled frames of labelled stretches, phase after phase."""
        planned = plan_chunks(as_timelines(stretches).values(), self.procedure.names, self.fps, self.chunk_frames)
        return [
            Frame(shot.video, time, phase)
            for phase, shots in enumerate(planned)
            for shot in shots
            for time in shot.times.tolist()
        ]

    def operations(self, *, unlabelled: bool) -> list[Operation]:
        """The training operations that have shots and, if asked, the others too."""
        labels = as_timelines(self.labels)
        names = [name for name in self.training if unlabelled or name in labels]
        return [Operation(self.embed(self.recordings[name]), labels.get(name, Timeline(name, ()))) for name in names]

    def texts(self) -> torch.Tensor:
        return self.open_embedder().embed_texts([phase.text for phase in self.procedure.phases])


Predictor = Callable[[Recording], NDArray[np.int64]]
"""For each of `Task.times`, the index of a phase in the task's procedure."""


@dataclass(frozen=True)
class Method:
    """A row of a table."""

    title: str
    fit: Callable[..., Predictor]
    """Takes a `Task`, and `settings` as keywords."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    labels: Labels = Labels.SHOTS
    sight: Sight = Sight.FROZEN
    needs_text: bool = False
    future: str = "no"
    """How far past a frame it looks before deciding it."""

    @property
    def takes_shots(self) -> bool:
        return self.labels in (Labels.SHOTS, Labels.VALIDATION)
