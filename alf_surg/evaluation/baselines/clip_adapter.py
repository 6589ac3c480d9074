"""CLIP-Adapter: a small residual network on the image feature, trained against the fixed texts."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from alf_surg.evaluation.baselines.heads import CLIP_SCALE, best_epoch, best_of, descend, examples, frame_by_frame
from alf_surg.evaluation.task import Predictor, Task

RATIOS = (0.2, 0.5)
"""The authors' share of the adapted feature, and that of LP++'s re-implementation, whose optimiser this is."""
EPOCHS = 100


class ClipAdapter(nn.Module):
    """Without biases it scales with its input, so unit features give what the authors' raw ones do."""

    def __init__(self, texts: Tensor, ratio: float) -> None:
        super().__init__()
        self.texts, self.ratio, dim = texts, ratio, texts.shape[1]
        self.adapt = nn.Sequential(
            nn.Linear(dim, dim // 4, bias=False), nn.ReLU(), nn.Linear(dim // 4, dim, bias=False), nn.ReLU()
        )

    def forward(self, features: Tensor) -> Tensor:
        return CLIP_SCALE * normalize(features.lerp(self.adapt(features), self.ratio)) @ self.texts.T


def clip_adapter(task: Task) -> Predictor:
    support, validation = examples(task)
    heads = [ClipAdapter(task.texts(), ratio) for ratio in RATIOS]
    for head in heads:
        optimizer = torch.optim.SGD(head.parameters(), lr=0.01, momentum=0.9, weight_decay=5e-4, fused=True)
        best_epoch(head, descend(head, support, optimizer, epochs=EPOCHS, batch_size=32), validation)
    return frame_by_frame(best_of(heads, validation), task)
