"""Tip-Adapter: zero-shot logits plus a vote of the support frames. Tip-Adapter-F also trains those frames."""

import torch
from torch import Tensor, nn

from alf_surg.evaluation.baselines.heads import (
    CLIP_SCALE,
    Classifier,
    Examples,
    best_epoch,
    best_of,
    descend,
    examples,
    frame_by_frame,
)
from alf_surg.evaluation.task import Predictor, Task

# The widest of the authors' search ranges, and both ends of their starting weights.
WEIGHTS = torch.linspace(0.1, 50, 21)[:-1]
SHARPNESSES = torch.linspace(0.1, 50, 201)[:-1]
FIRST_WEIGHTS = (1.17, 10.0)
EPOCHS = 20


class TipAdapter(nn.Module):
    def __init__(self, support: Examples, texts: Tensor, weight: float = 1.0) -> None:
        super().__init__()
        self.texts, self.values = texts, support.members
        self.keys = nn.Parameter(support.features.clone())
        self.weight, self.sharpness = weight, 1.0
        """The authors' alpha and beta."""

    def votes(self, affinity: Tensor, sharpness: float) -> Tensor:
        return torch.exp(sharpness * (affinity - 1)) @ self.values

    def forward(self, features: Tensor) -> Tensor:
        return CLIP_SCALE * features @ self.texts.T + self.weight * self.votes(features @ self.keys.T, self.sharpness)

    @torch.no_grad()
    def tune(self, validation: Examples) -> Classifier:
        prior, affinity = CLIP_SCALE * validation.features @ self.texts.T, validation.features @ self.keys.T
        votes = (self.votes(affinity, sharpness) for sharpness in SHARPNESSES.tolist())
        hits = torch.stack([validation.hits(prior + WEIGHTS[:, None, None] * vote) for vote in votes])
        row, column = torch.unravel_index(hits.argmax(), hits.shape)
        self.sharpness, self.weight = SHARPNESSES[row].item(), WEIGHTS[column].item()
        return self


def tip_adapter(task: Task) -> Predictor:
    support, validation = examples(task)
    return frame_by_frame(TipAdapter(support, task.texts()).tune(validation), task)


def tip_adapter_f(task: Task) -> Predictor:
    """The epoch is chosen on the validation shots; the authors' code chooses it on the test set."""
    support, validation = examples(task)
    heads = [TipAdapter(support, task.texts(), weight) for weight in FIRST_WEIGHTS]
    for head in heads:
        optimizer = torch.optim.AdamW(head.parameters(), lr=1e-3, eps=1e-4, fused=True)
        best_epoch(head, descend(head, support, optimizer, epochs=EPOCHS, batch_size=256), validation)
    return frame_by_frame(best_of([head.tune(validation) for head in heads], validation), task)
