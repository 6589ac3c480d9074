"""Boxes around polyps, as in KUMC."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from faster_coco_eval import COCO, COCOeval_faster
from PIL import Image
from torch.nn.utils.rnn import pad_sequence

from alf_surg.core.atomic import write_text
from alf_surg.core.progress import Progress
from alf_surg.data.polyps import CORNERS, load_box_folder, load_kumc
from alf_surg.fprl.downstream.fcos import BACKGROUND
from alf_surg.fprl.downstream.models import EndoMambaForDetection, EndoMambaForTask
from alf_surg.fprl.downstream.segmentation import dice
from alf_surg.fprl.downstream.task import Defaults, Example, Framing, Row, Scores, Task, infer, named_images, read_image
from alf_surg.labels.cells import csv_text

SURE = 0.5
"""The score from which a box counts towards F1. It is fixed, never tuned on the test."""


class Boxes(NamedTuple):
    """In one picture."""

    corners: Sequence[Sequence[float]]
    """Left, top, right and bottom, in pixels."""
    labels: Sequence[int]
    scores: Sequence[float] = ()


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
            corners = np.reshape(row["boxes"], (-1, 4)).clip(0, image.size * 2).tolist()
            truths[row["name"]], found[row["name"]] = Boxes(corners, row["labels"]), _detect(model, image)
        _write(found, model.labels, out)
        pairs = list(truths.values()), list(found.values())
        return ({"presence_f1": presence_f1(*pairs)} if self.published else {}) | box_scores(*pairs)

    @staticmethod
    def predict(model: EndoMambaForTask, sources: Sequence[Path], out: Path) -> None:
        _write({name: _detect(model, image) for name, image in named_images(sources)}, model.labels, out)


def _detect(model: EndoMambaForTask, image: Image.Image) -> Boxes:
    [found] = infer(model, Framing().pictures([image], model.config.input_size)[None])["detections"]
    corners = found.boxes.cpu() * torch.tensor(image.size * 2)
    return Boxes(corners.tolist(), found.labels.tolist(), found.scores.tolist())


def _write(found: Mapping[str, Boxes], labels: Sequence[str], out: Path) -> None:
    rows: list[list[str | float]] = [
        [name, *(round(corner, 1) for corner in corners), labels[label], score]
        for name, boxes in found.items()
        for corners, label, score in zip(*boxes, strict=True)
    ]
    write_text(out / "boxes.csv", csv_text([("image", *CORNERS, "label", "confidence"), *rows]))


def box_scores(truths: Sequence[Boxes], predictions: Sequence[Boxes]) -> dict[str, float]:
    """COCO's mAP, and the F1 of sure boxes matched one to one, by class, at an IoU of 0.5."""
    true, found = _annotations(truths), _annotations(predictions)
    sure = [box for box in found if box["score"] >= SURE]
    hits = len(_evaluate(true, sure, len(truths)).eval["matched"]) if true and sure else 0
    overall, at_half = _evaluate(true, found, len(truths)).stats[:2] if true and found else (0, 0)
    f1 = 200 * hits / max(1, len(true) + len(sure))
    return {"f1": f1, "map": 100 * float(overall), "map50": 100 * float(at_half)}


def presence_f1(truths: Sequence[Boxes], predictions: Sequence[Boxes]) -> float:
    """FPRL's rule: whether a frame has a sure box, wherever it is and whatever its class."""
    present = np.array([len(truth.labels) > 0 for truth in truths])
    return dice(present, np.array([max(found.scores, default=0) >= SURE for found in predictions]))


def _annotations(pictures: Sequence[Boxes]) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for picture, (corners, labels, scores) in enumerate(pictures):
        for (x, y, right, bottom), label, score in zip(corners, labels, scores or [1.0] * len(labels), strict=True):
            box = {"bbox": [x, y, right - x, bottom - y], "area": (right - x) * (bottom - y), "iscrowd": 0}
            found.append({"id": len(found) + 1, "image_id": picture, "category_id": label, "score": score, **box})
    return found


def _evaluate(true: list[dict[str, Any]], found: list[dict[str, Any]], pictures: int) -> COCOeval_faster:
    frame = {
        "images": [{"id": picture} for picture in range(pictures)],
        "categories": [{"id": label} for label in sorted({box["category_id"] for box in true + found})],
    }
    sets = (COCO({**frame, "annotations": boxes}) for boxes in (true, found))
    evaluation = COCOeval_faster(*sets, "bbox", print_function=lambda *_: None)
    evaluation.run()
    return evaluation
