"""Boxes around polyps, as in KUMC."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn.utils.rnn import pad_sequence

from alf_surg.core.atomic import write_text
from alf_surg.core.progress import Progress
from alf_surg.data.polyps import CORNERS, load_box_folder, load_kumc
from alf_surg.fprl.downstream.fcos import BACKGROUND
from alf_surg.fprl.downstream.models import EndoMambaForDetection, EndoMambaForTask
from alf_surg.fprl.downstream.pictures import Framing, named_images, read_image
from alf_surg.fprl.downstream.regions import Boxes, box_scores, presence_f1
from alf_surg.fprl.downstream.task import Defaults, Example, Row, Scores, Task, infer
from alf_surg.labels.cells import csv_text


class Detection(Task):
    model_class = EndoMambaForDetection
    defaults = Defaults(epochs=6, batch_size=8, learning_rate=1e-4, input_size=640)

    def __init__(self, root: Path, published: bool) -> None:
        super().__init__(root, published)
        self.data = load_box_folder(root) if (root / "images").is_dir() else load_kumc(root, published=published)
        self.labels = self.data["train"].features["labels"].feature.names

    def example(self, row: Row, size: int, generator: np.random.Generator) -> Example:
        image, framing = read_image(row["image"]), Framing.draw(generator, has_up=False)
        # One box of padding keeps the tensors whole for a picture without objects.
        boxes = torch.tensor([*row["boxes"], [0.0] * 4]) / torch.tensor(image.size * 2)
        labels = torch.tensor([*row["labels"], BACKGROUND])
        return {"pictures": framing.pictures([image], size), "boxes": framing.boxes(boxes), "labels": labels}

    def collate(self, examples: list[Example]) -> Example:
        pictures, boxes, labels = ([example[key] for example in examples] for key in ("pictures", "boxes", "labels"))
        return {
            "pictures": torch.stack(pictures),
            "boxes": pad_sequence(boxes, batch_first=True),
            "labels": pad_sequence(labels, batch_first=True, padding_value=BACKGROUND),
        }

    def test(self, model: EndoMambaForTask, out: Path, progress: Progress) -> Scores:
        truths, found = {}, {}
        for row in self.test_rows(progress):
            image = read_image(row["image"])
            truths[row["name"]] = Boxes(
                np.reshape(row["boxes"], (-1, 4)).clip(0, image.size * 2).tolist(), row["labels"]
            )
            found[row["name"]] = _detect(model, image)
        _write(found, model.labels, out)
        pairs = list(truths.values()), list(found.values())
        return ({"presence_f1": presence_f1(*pairs)} if self.published else {}) | box_scores(*pairs)

    @staticmethod
    def predict(model: EndoMambaForTask, sources: Sequence[Path], out: Path) -> None:
        _write({name: _detect(model, image) for name, image in named_images(sources)}, model.labels, out)


def _detect(model: EndoMambaForTask, image: Image.Image) -> Boxes:
    [found] = infer(model, Framing().pictures([image], model.config.input_size)[None])["detections"]
    return Boxes(
        (found.boxes.cpu() * torch.tensor(image.size * 2)).tolist(), found.labels.tolist(), found.scores.tolist()
    )


def _write(found: Mapping[str, Boxes], labels: Sequence[str], out: Path) -> None:
    rows: list[list[str | float]] = [
        [name, *(round(corner, 1) for corner in corners), labels[label], score]
        for name, boxes in found.items()
        for corners, label, score in zip(*boxes, strict=True)
    ]
    write_text(out / "boxes.csv", csv_text([("image", *CORNERS, "label", "confidence"), *rows]))
