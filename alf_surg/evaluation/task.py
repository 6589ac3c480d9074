"""The one interface: a method is given a task, and returns a predictor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Segment, Timeline, sample_times
from alf_surg.corpora.shots import Shot, as_timelines
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.stages import Operation


class Supervision(StrEnum):
    """Which labels a method is given. Test labels are never among them."""

    NONE = "none"
    SHOTS = "shots"
    VALIDATION = "shots, and as many again to tune on"
    ALL = "all training labels"


class Encoder(StrEnum):
    """What a method does with the backbone."""

    NONE = "never looks"
    FROZEN = "reads cached embeddings"
    TRAINED = "trains the encoder"


class LabeledFrame(NamedTuple):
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

    def frames(self, stretches: Sequence[Shot]) -> list[LabeledFrame]:
        """The sampled frames of labelled stretches, phase after phase."""
        return [
            LabeledFrame(shot.video, time, index)
            for index, phase in enumerate(self.procedure.names)
            for shot in sorted(shot for shot in stretches if shot.phase == phase)
            for time in Segment(*shot[1:]).times(self.fps).tolist()
        ]

    def operations(self, *, unlabeled: bool) -> list[Operation]:
        """The training operations that have shots and, if asked, the others too."""
        labels = as_timelines(self.labels)
        names = [name for name in self.training if unlabeled or name in labels]
        return [Operation(self.embed(self.recordings[name]), labels.get(name, Timeline(name, ()))) for name in names]

    def texts(self) -> torch.Tensor:
        return self.open_embedder().embed_texts([phase.text for phase in self.procedure.phases])


Predictor = Callable[[Recording], NDArray[np.int64]]
"""For each of `Task.times`, the index of a phase in the task's procedure."""


@dataclass(frozen=True)
class Learner:
    """A row of a table: one way to learn a task."""

    title: str
    fit: Callable[..., Predictor]
    """Takes a `Task`, and `settings` as keywords."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    labels: Supervision = Supervision.SHOTS
    encoder: Encoder = Encoder.FROZEN
    needs_text: bool = False
    future: str = "no"
    """How far past a frame it looks before deciding it."""
    method: str = ""
    """The toolkit's method whose features it reads. By default it reads the pooled vectors."""

    @property
    def takes_shots(self) -> bool:
        return self.labels in (Supervision.SHOTS, Supervision.VALIDATION)
