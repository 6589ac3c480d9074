"""What the baselines on frozen embeddings share. Each judges a frame alone, and tunes itself on validation shots."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from alf_surg.core.timeline import on_screen
from alf_surg.evaluation.task import LabeledFrame, Predictor, Task

CLIP_SCALE = 100.0

Classifier = Callable[[Float[Tensor, "frames dim"]], Float[Tensor, "frames phases"]]


class Examples(NamedTuple):
    """Labelled frames."""

    features: Float[Tensor, "frames dim"]
    labels: Int[Tensor, " frames"]

    @property
    def members(self) -> Float[Tensor, "frames phases"]:
        return one_hot(self.labels).float()

    def hits(self, scores: Float[Tensor, "*settings frames phases"]) -> Int[Tensor, " *settings"]:
        return (scores.argmax(-1) == self.labels).sum(-1)


def examples(task: Task) -> tuple[Examples, Examples]:
    """The support, and the validation frames that are not part of it. With none such, the support validates itself."""
    support = task.frames(task.labels)
    seen = set(support)
    validation = [frame for frame in task.frames(task.validation) if frame not in seen]
    return _embedded(support, task), _embedded(validation or support, task)


def frame_by_frame(classify: Classifier, task: Task) -> Predictor:
    return torch.no_grad()(lambda recording: classify(task.embed(recording).vectors).argmax(-1).numpy())


@torch.no_grad()
def best_of(candidates: Iterable[Classifier], validation: Examples) -> Classifier:
    """The first of the classifiers that get the most validation frames right."""
    return max(candidates, key=lambda classify: validation.hits(classify(validation.features)).item())


def best_epoch(head: nn.Module, epochs: Iterable[object], validation: Examples) -> Classifier:
    """Run `epochs`, which train `head`, and return it as it was at its best; the later on ties."""
    most, weights = -1, head.state_dict()
    for _ in epochs:
        with torch.no_grad():
            if (hits := int(validation.hits(head(validation.features)))) >= most:
                most, weights = hits, copy.deepcopy(head.state_dict())
    head.load_state_dict(weights)
    return head


def descend(
    head: nn.Module, support: Examples, optimizer: torch.optim.Optimizer, *, epochs: int, batch_size: int
) -> Iterator[None]:
    """Cross-entropy on shuffled batches with cosine decay, yielding after each epoch."""
    frames = len(support.labels)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs * -(-frames // batch_size))
    for _ in range(epochs):
        for batch in torch.randperm(frames).split(batch_size):
            optimizer.zero_grad()
            cross_entropy(head(support.features[batch]), support.labels[batch]).backward()
            optimizer.step()
            schedule.step()
        yield


def _embedded(frames: list[LabeledFrame], task: Task) -> Examples:
    videos = {name: task.embed(task.recordings[name]) for name in {frame.video for frame in frames}}
    rows = [videos[name].vectors[on_screen(videos[name].times, np.array(time))] for name, time, _ in frames]
    return Examples(torch.stack(rows), torch.tensor([frame.phase for frame in frames]))
