"""LP+Text (LP++): a linear probe whose weights blend in each phase's text, with step sizes derived from the data."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from alf_surg.evaluation.baselines.heads import Examples, best_epoch, examples, frame_by_frame
from alf_surg.evaluation.task import Predictor, Task

EPOCHS = 300
BLEND_EVERY = 10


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
