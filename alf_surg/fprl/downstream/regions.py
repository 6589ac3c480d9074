"""Scores of masks and of boxes, in percent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray

SURE = 0.5
"""The score from which a box counts towards F1. It is fixed, never tuned on the test."""


class Boxes(NamedTuple):
    """In one picture."""

    corners: Sequence[Sequence[float]]
    """Left, top, right and bottom, in pixels."""
    labels: Sequence[int]
    scores: Sequence[float] = ()


def dice(truth: NDArray[np.bool_], prediction: NDArray[np.bool_]) -> float:
    """Finding nothing where there is nothing is right."""
    total = truth.sum() + prediction.sum()
    return float(200 * (truth & prediction).sum() / total) if total else 100.0


def published_dice(truth: NDArray[np.bool_], prediction: NDArray[np.bool_]) -> float:
    """FPRL's rule for a sequence: where the truth is empty, any prediction is right and none is wrong."""
    return dice(truth, prediction) if truth.any() else 100.0 * bool(prediction.any())


def box_scores(truths: Sequence[Boxes], predictions: Sequence[Boxes]) -> dict[str, float]:
    """COCO's mAP, and the F1 of sure boxes matched one to one, by class, at an IoU of 0.5."""
    true, found = _annotations(truths), _annotations(predictions)
    sure = [box for box in found if box["score"] >= SURE]
    hits = len(_evaluate(true, sure, len(truths)).eval["matched"]) if true and sure else 0
    overall, at_half = _evaluate(true, found, len(truths)).stats[:2] if true and found else (0, 0)
    return {
        "f1": 200 * hits / max(1, len(true) + len(sure)),
        "map": 100 * float(overall),
        "map50": 100 * float(at_half),
    }


def presence_f1(truths: Sequence[Boxes], predictions: Sequence[Boxes]) -> float:
    """FPRL's rule: whether a frame has a sure box, wherever it is and whatever its class."""
    present = np.array([len(truth.labels) > 0 for truth in truths])
    return dice(present, np.array([max(found.scores, default=0) >= SURE for found in predictions]))


def _annotations(pictures: Sequence[Boxes]) -> list[dict[str, Any]]:
    annotations: list[dict[str, Any]] = []
    for picture, (corners, labels, scores) in enumerate(pictures):
        for (left, top, right, bottom), label, score in zip(
            corners, labels, scores or [1.0] * len(labels), strict=True
        ):
            box = {
                "bbox": [left, top, right - left, bottom - top],
                "area": (right - left) * (bottom - top),
                "iscrowd": 0,
            }
            annotations.append(
                {"id": len(annotations) + 1, "image_id": picture, "category_id": label, "score": score, **box}
            )
    return annotations


def _evaluate(true: list[dict[str, Any]], found: list[dict[str, Any]], pictures: int) -> COCOeval_faster:
    frame = {
        "images": [{"id": picture} for picture in range(pictures)],
        "categories": [{"id": label} for label in sorted({box["category_id"] for box in true + found})],
    }
    sets = (COCO({**frame, "annotations": boxes}) for boxes in (true, found))
    evaluation = COCOeval_faster(*sets, "bbox", print_function=lambda *_: None)
    evaluation.run()
    return evaluation
