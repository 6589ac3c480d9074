"""Linear classifiers: the texts themselves, CLIP's linear probe, and LP+Text (LP++), which blends the two."""

import warnings
from collections.abc import Iterator
from functools import cache

import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from alf_surg.evaluation.baselines.heads import Classifier, Examples, best_epoch, examples, frame_by_frame
from alf_surg.evaluation.task import Predictor, Task

EXPONENTS = (-6, -4, -2, 0, 2, 4, 6)
"""Of the inverse penalty. On ties the stronger penalty wins."""
BISECTIONS = 8
EPOCHS, BLEND_EVERY = 300, 10
"""Of LP+Text, whose step sizes follow from the data."""


def zero_shot(task: Task) -> Predictor:
    """The phase whose text lies nearest."""
    texts = task.texts()
    return frame_by_frame(lambda features: features @ texts.T, task)


def linear_probe(task: Task) -> Predictor:
    """Logistic regression, with its penalty found on a coarse grid and then by bisection."""
    support, validation = examples(task)
    # Penalised weights lie in the support's span, so working there is exact, and quicker with few shots.
    basis = torch.linalg.qr(support.features.T).Q

    @cache
    def fitted(exponent: float) -> Classifier:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(C=10.0**exponent, max_iter=1000).fit(support.features @ basis, support.labels)
        return lambda features: torch.from_numpy(model.predict_proba(features @ basis))

    def hits(exponent: float) -> int:
        return int(validation.hits(fitted(exponent)(validation.features)))

    coarse = max(EXPONENTS, key=hits)
    low, high = coarse - 1.0, coarse + 1.0
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if hits(low) < hits(high) else (low, middle)
    return frame_by_frame(fitted(max((coarse, low, high), key=hits)), task)


class TextProbe(nn.Module):
    def __init__(self, support: Examples, texts: Tensor) -> None:
        super().__init__()
        self.texts = texts
        self.probe = nn.Linear(texts.shape[1], len(texts))
        self.probe.weight = nn.Parameter(support.members.T @ support.features)
        own_text = (support.features * texts[support.labels]).sum(-1).mean()
        self.blend = nn.Parameter(250 * own_text.repeat(len(texts)))

    def forward(self, features: Tensor) -> Tensor:
        return self.probe(features) + self.blend * (features @ self.texts.T)


def lp_text(task: Task) -> Predictor:
    support, validation = examples(task)
    head = TextProbe(support, task.texts())
    return frame_by_frame(best_epoch(head, _epochs(head, support), validation), task)


def _epochs(head: TextProbe, support: Examples) -> Iterator[None]:
    features, labels = support
    probe_step = 4 * len(labels) / torch.linalg.matrix_norm(features, 2) ** 2
    blend_step = len(labels) / (4 * (features @ head.texts.T).square().sum(0).max())
    probe = torch.optim.SGD(head.probe.parameters(), lr=probe_step.item(), momentum=0.9)
    blend = torch.optim.SGD([head.blend], lr=blend_step.item())
    for epoch in range(1, EPOCHS + 1):
        probe.zero_grad()  # As in the authors' code, the blend's gradient is never reset.
        cross_entropy(head(features), labels).backward()
        probe.step()
        if epoch % BLEND_EVERY == 0:
            blend.step()
        yield
