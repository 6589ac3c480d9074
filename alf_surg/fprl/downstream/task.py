"""What a downstream task provides: its data, its training examples, its scores and its predictions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from datasets import DatasetDict
from natsort import natsorted
from PIL import Image
from torch import Tensor
from torch.utils.data import default_collate

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.progress import Progress
from alf_surg.data.polyps import SUFFIXES
from alf_surg.data.views import Box
from alf_surg.fprl.downstream.models import EndoMambaForTask, TaskOutput
from alf_surg.functional.patches import normalise
from alf_surg.models.fprl.configuration import SIZES, EndoMambaConfig
from alf_surg.training.loop import Batch
from alf_surg.video.find import find_recordings
from alf_surg.video.fingerprint import joint_fingerprint
from alf_surg.video.frames import read_frames

Row = dict[str, Any]
Example = dict[str, Tensor]
"""`pictures` as bytes `[frames, 3, size, size]`, and the model's label keywords."""
Scores = dict[str, float]
SMALLEST_CROP = 0.7
MIN_STEPS = 1000
PATH_COLUMNS = ("video", "path", "image", "images", "masks")


def read_image(path: str | Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return image.convert("RGB")
    except (OSError, Image.DecompressionBombError):
        raise AlfSurgError(f"{path}: not a picture that can be read.") from None


def named_images(sources: Sequence[Path]) -> Iterator[tuple[str, Image.Image]]:
    """Pictures, and those in folders, by their file's stem. Other sources are videos, read as `name/second`."""
    pictures: dict[str, Path] = {}
    videos = []
    for source in sources:
        files = natsorted(source.iterdir()) if source.is_dir() else [source]
        found = [file for file in files if file.suffix.lower() in SUFFIXES and not file.name.startswith(".")]
        videos += [] if found else [source]
        for file in found:
            if pictures.setdefault(file.stem, file) != file:
                raise AlfSurgError(f"{file}: has the same name as {pictures[file.stem]}. Predict them apart.")
    yield from ((name, read_image(file)) for name, file in pictures.items())
    for recording in find_recordings(videos):
        for time, frame in read_frames(recording):
            yield f"{recording.name}/{time:06.0f}", Image.fromarray(frame)


class Framing(NamedTuple):
    """One crop and flip for a whole clip, so that its frames and their labels stay in register."""

    box: Box = (0, 0, 1, 1)
    mirrored: bool = False
    upside_down: bool = False

    @classmethod
    def draw(cls, generator: np.random.Generator, *, has_up: bool) -> "Framing":
        """Laparoscopy is filmed upright. A flexible endoscope rolls freely."""
        size = generator.uniform(SMALLEST_CROP, 1, 2)
        (left, top), (right, bottom) = (corner := generator.uniform(0, 1 - size)), np.minimum(1, corner + size)
        return cls((left, top, right, bottom), generator.random() < 0.5, not has_up and generator.random() < 0.5)

    def pictures(self, images: Sequence[Image.Image], size: int) -> Tensor:
        """As bytes `[frames, 3, size, size]`."""
        regions = ((image, tuple(np.multiply(self.box, image.size * 2))) for image in images)
        crops = [np.asarray(image.resize((size, size), Image.Resampling.BILINEAR, region)) for image, region in regions]
        flipped = [-1] * self.mirrored + [-2] * self.upside_down
        return torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2).flip(flipped)

    def boxes(self, boxes: Tensor) -> Tensor:
        """From shares of the picture to shares of the crop."""
        low, high = torch.tensor(self.box, dtype=torch.float32).view(2, 2)
        corners = ((boxes.view(-1, 2, 2) - low) / (high - low)).clamp(0, 1)
        return torch.where(torch.tensor([self.mirrored, self.upside_down]), 1 - corners.flip(1), corners).flatten(1)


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
