"""One label a video, as in PolypDiag."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from alf_surg.core.atomic import write_text
from alf_surg.core.progress import Progress
from alf_surg.core.recording import Recording
from alf_surg.data.polyps import load_polyp_diag
from alf_surg.fprl.downstream.models import EndoMambaForTask, EndoMambaForVideoClassification
from alf_surg.fprl.downstream.task import Defaults, Example, Framing, Row, Scores, Task, infer
from alf_surg.fprl.footage import images_at
from alf_surg.labels.cells import csv_text
from alf_surg.metrics.frames import accuracy, macro_f1, phase_f1
from alf_surg.video.find import find_recordings
from alf_surg.video.parts import video_recording

FRAMES = 8
SPAN = 256 / 30
"""Seconds that a clip's frames are spread over."""
TEST_PLACES = (0.0, 1 / 3, 2 / 3, 1.0)
"""Where a video's clips lie. The published protocol takes the first alone."""


class Classification(Task):
    model_class = EndoMambaForVideoClassification
    defaults = Defaults(epochs=20, batch_size=4, learning_rate=2e-5)

    def __init__(self, root: Path, published: bool) -> None:
        super().__init__(root, published)
        self.data = load_polyp_diag(root)
        self.labels = self.data["train"].features["label"].names
        rows = [row for split in self.data.values() for row in split]
        self.recordings = {row["name"]: video_recording([Path(row["video"])], row["name"]) for row in rows}

    def example(self, row: Row, size: int, generator: np.random.Generator) -> Example:
        pictures = _clip(self.recordings[row["name"]], generator.random(), Framing.draw(generator, has_up=False), size)
        return {"pictures": pictures, "labels": torch.tensor(row["label"])}

    def test(self, model: EndoMambaForTask, out: Path, progress: Progress) -> Scores:
        places = TEST_PLACES[:1] if self.published else TEST_PLACES
        names = (row["name"] for row in self.test_rows(progress))
        chances = {name: _chances(model, self.recordings[name], places) for name in names}
        _write(chances, model.labels, out)
        truth = list(self.data["test"]["label"])
        guess = [int(chances[name].argmax()) for name in self.data["test"]["name"]]
        # With two classes, the published F1 is that of label 1.
        f1 = np.nan_to_num(phase_f1(truth, guess, 2)[1]) if len(self.labels) == 2 else macro_f1(truth, guess)
        return {"f1": float(f1), "accuracy": accuracy(truth, guess)}

    @staticmethod
    def predict(model: EndoMambaForTask, sources: Sequence[Path], out: Path) -> None:
        chances = {video.name: _chances(model, video, TEST_PLACES) for video in find_recordings(sources)}
        _write(chances, model.labels, out)


def _clip(recording: Recording, place: float, framing: Framing, size: int) -> Tensor:
    """`place` runs from 0, the start of the recording, to 1, its end."""
    span = min(SPAN, recording.duration)
    times = place * (recording.duration - span) + np.linspace(0, span, FRAMES)
    return framing.pictures(list(images_at(recording, times)), size)


def _chances(model: EndoMambaForTask, recording: Recording, places: Sequence[float]) -> Tensor:
    clips = torch.stack([_clip(recording, place, Framing(), model.config.input_size) for place in places])
    return infer(model, clips)["logits"].softmax(-1).mean(0)


def _write(chances: dict[str, Tensor], labels: Sequence[str], out: Path) -> None:
    rows = [(name, labels[int(chance.argmax())], float(chance.max())) for name, chance in chances.items()]
    write_text(out / "classes.csv", csv_text([("video", "label", "confidence"), *rows]))
