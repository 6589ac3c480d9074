"""What a downstream task provides: its data, its training examples, its scores and its predictions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from datasets import DatasetDict
from torch import Tensor
from torch.utils.data import default_collate

from alf_surg.core.progress import Progress
from alf_surg.fprl.downstream.models import EndoMambaForTask, TaskOutput
from alf_surg.functional.patches import normalise
from alf_surg.models.fprl.configuration import SIZES, EndoMambaConfig
from alf_surg.training.loop import Batch
from alf_surg.video.fingerprint import joint_fingerprint

Row = dict[str, Any]
Example = dict[str, Tensor]
"""`pictures` as bytes `[frames, 3, size, size]`, and the model's label keywords."""
Scores = dict[str, float]
MIN_STEPS = 1000
PATH_COLUMNS = ("video", "path", "image", "images", "masks")


class Defaults(NamedTuple):
    """For a `small` encoder."""

    epochs: int
    batch_size: int
    learning_rate: float
    input_size: int | None = None

    def steps(self, rows: int, rows_a_step: int) -> int:
        return max(MIN_STEPS, math.ceil(self.epochs * rows / rows_a_step))


class Task(ABC):
    model_class: ClassVar[type[EndoMambaForTask]]
    defaults: Defaults
    data: DatasetDict
    labels: Sequence[str]

    def __init__(self, root: Path, published: bool) -> None:
        """`published` follows the paper's split and scoring, flaws included."""
        self.published = published

    @abstractmethod
    def example(self, row: Row, size: int, generator: np.random.Generator) -> Example:
        """One augmented training example."""

    @abstractmethod
    def test(self, model: EndoMambaForTask, out: Path, progress: Progress) -> Scores:
        """Predict the test split into the folder `out`, and score it."""

    @staticmethod
    @abstractmethod
    def predict(model: EndoMambaForTask, sources: Sequence[Path], out: Path) -> None:
        """Predict unlabelled videos or pictures into the folder `out`."""

    @property
    def fingerprint(self) -> str:
        """Of the training split's names and labels. It stays the same when the folder is moved."""
        rows = self.data["train"]
        return joint_fingerprint(values for column, values in rows[:].items() if column not in PATH_COLUMNS)

    def defaults_for(self, encoder: EndoMambaConfig) -> Defaults:
        """A tiny encoder learns at a far higher rate, on pictures of its own size, in batches that a CPU can hold."""
        if encoder.hidden_size > SIZES["tiny"]["hidden_size"]:
            return self.defaults
        return Defaults(self.defaults.epochs, min(self.defaults.batch_size, 8), learning_rate=1e-3)

    def collate(self, examples: list[Example]) -> Example:
        return default_collate(examples)

    def batch(self, size: int, batch_size: int, generator: np.random.Generator) -> Example:
        rows = self.data["train"]
        drawn = generator.choice(len(rows), batch_size, replace=batch_size > len(rows))
        return self.collate([self.example(rows[int(index)], size, generator) for index in drawn])

    def test_rows(self, progress: Progress) -> Iterator[Row]:
        for done, row in enumerate(self.data["test"], start=1):
            yield row
            progress("Testing", done, len(self.data["test"]))


def to_inputs(batch: Batch) -> Batch:
    return {"pixel_values": normalise(batch["pictures"]), **{key: batch[key] for key in batch if key != "pictures"}}


@torch.no_grad()
def infer(model: EndoMambaForTask, clips: Tensor) -> TaskOutput:
    """From bytes `[batch, frames, 3, size, size]`."""
    return model(normalise(clips.to(model.device)))
