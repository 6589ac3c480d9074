"""2SFS: first train the normalisation layers of both encoders, then a classifier that starts from the texts.

The authors' code refuses a ResNet, which has no LayerNorm. Here its BatchNorm gains and biases stand in.
"""

from collections import deque
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize
from transformers.modeling_outputs import ImageClassifierOutput

from alf_surg.backbones.backbone import Backbone
from alf_surg.evaluation.baselines.heads import CLIP_SCALE, Examples, descend
from alf_surg.evaluation.baselines.pixels import BATCH_SIZE, Pictures, batches_of, run_encoder, uses_bf16
from alf_surg.evaluation.task import Predictor, Task
from alf_surg.training.loop import Recipe, train

STEPS_AN_EXAMPLE = 300
"""Times the labelled frames a phase."""
FIRST_STAGE = 0.6
LEARNING_RATE, LAST_RATE = 2e-4, 1e-6


class BothEncoders(nn.Module):
    def __init__(self, backbone: Backbone, texts: Sequence[str]) -> None:
        super().__init__()
        self.image, self.text, self.texts = backbone.load_image_tower(), backbone.load_text_tower(), texts
        self.requires_grad_(False)
        for module in self.modules():
            if isinstance(module, nn.LayerNorm | nn.BatchNorm2d):
                module.requires_grad_(True)

    def train(self, mode: bool = True) -> Self:
        """A few shots must not replace BatchNorm's statistics."""
        return super().train(False)

    def forward(self, pixels: Tensor, labels: Tensor) -> ImageClassifierOutput:
        logits = _cosines(self.image(pixels), self.text(self.texts))
        return ImageClassifierOutput(loss=cross_entropy(logits, labels))


class CosineClassifier(nn.Module):
    def __init__(self, weights: Tensor) -> None:
        super().__init__()
        self.weights = nn.Parameter(normalize(weights.detach()))

    def forward(self, features: Tensor) -> Tensor:
        return _cosines(features, self.weights)


def two_stage(task: Task) -> Predictor:
    pictures, texts = Pictures(task.frames(task.labels), task), [phase.text for phase in task.procedure.phases]
    frames = len(pictures.labels)
    budget = STEPS_AN_EXAMPLE * frames / len(texts)
    first_steps = round(min(FIRST_STAGE * budget, task.step_limit or budget))
    recipe = Recipe(first_steps, LEARNING_RATE, floor=LAST_RATE / LEARNING_RATE, bf16=uses_bf16(task))
    encoders = BothEncoders(task.open_embedder().backbone, texts)
    train(encoders, pictures.next_batch, recipe, task="2SFS", progress=task.progress)

    batches = [rows.tolist() for rows in torch.arange(frames).split(BATCH_SIZE)]
    support = Examples(run_encoder(encoders.image, map(pictures.pixels, batches), task), pictures.labels)
    head = CosineClassifier(encoders.text(texts))
    optimizer = torch.optim.AdamW(head.parameters(), lr=LEARNING_RATE, fused=True)
    epochs = round((1 - FIRST_STAGE) * budget / len(batches))
    deque(descend(head, support, optimizer, epochs=epochs, batch_size=BATCH_SIZE), maxlen=0)
    return lambda recording: head(run_encoder(encoders.image, batches_of(recording, task), task)).argmax(-1).numpy()


def _cosines(features: Tensor, weights: Tensor) -> Tensor:
    """In fp32 under any autocast: scaled by 100, bf16's rounding would be as large as the gaps between phases."""
    with torch.autocast(features.device.type, enabled=False):
        return CLIP_SCALE * normalize(features.float()) @ normalize(weights.float()).T
