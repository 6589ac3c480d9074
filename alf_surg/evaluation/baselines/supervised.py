"""The fully supervised reference: a ResNet-50 fine-tuned on every labelled training frame, judging each alone."""

import math
import random

from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers.modeling_outputs import ImageClassifierOutput

from alf_surg.backbones.backbone import Backbone
from alf_surg.evaluation.baselines.pixels import BATCH_SIZE, Pictures, batches_of, run_encoder, uses_bf16
from alf_surg.evaluation.task import Predictor, Task
from alf_surg.training.loop import Recipe, train

EPOCHS = 10
LEARNING_RATE = 5e-4


class FrameClassifier(nn.Module):
    """Rare phases weigh more in its loss, so that each phase counts alike."""

    weights: Tensor

    def __init__(self, backbone: Backbone, frames_a_phase: Tensor) -> None:
        super().__init__()
        self.network = nn.Sequential(backbone.load_image_tower(), nn.Linear(backbone.dim, len(frames_a_phase)))
        self.register_buffer("weights", 1 / frames_a_phase.clamp(min=1))

    def forward(self, pixels: Tensor, labels: Tensor) -> ImageClassifierOutput:
        loss = cross_entropy(self.network(pixels), labels, self.weights)
        return ImageClassifierOutput(loss=loss)


def supervised(task: Task) -> Predictor:
    frames = task.frames(task.labels)
    steps = math.ceil(min(EPOCHS * len(frames) / BATCH_SIZE, task.step_limit or math.inf))
    pictures = Pictures(random.Random(task.seed).sample(frames, min(len(frames), steps * BATCH_SIZE)), task)
    model = FrameClassifier(
        task.open_embedder().backbone, pictures.labels.bincount(minlength=len(task.procedure.names))
    )
    recipe = Recipe(steps, LEARNING_RATE, warmup=0.05, floor=0, bf16=uses_bf16(task))
    train(model, pictures.next_batch, recipe, task="ResNet-50", progress=task.progress)
    return lambda recording: run_encoder(model.network, batches_of(recording, task), task).argmax(-1).numpy()
