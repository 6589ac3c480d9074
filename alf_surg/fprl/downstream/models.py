"""The student with a head for each of the paper's four downstream tasks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, interpolate, one_hot
from transformers import PreTrainedConfig
from transformers.utils import ModelOutput

from alf_surg.core.errors import AlfSurgError
from alf_surg.fprl.base import MODELS, FprlPreTrainedModel, Source, read_config, registered
from alf_surg.fprl.conversion import convert_checkpoint
from alf_surg.fprl.downstream.fcos import DetectionHead, Detections
from alf_surg.fprl.encoders import EndoMambaModel, MambaEncoder
from alf_surg.functional.patches import Pixels, to_map
from alf_surg.models.fprl import configuration as configs

SEGMENTATION_WIDTHS = (512, 256, 128, 64, 16)
DETECTION_WIDTH = 256
"""The published widths, which go with an encoder of 384."""
SKIPS = 3


@dataclass
class TaskOutput(ModelOutput):
    loss: Float[Tensor, ""] | None = None
    logits: Tensor | None = None
    detections: list[Detections] | None = None


class EndoMambaForTask(FprlPreTrainedModel):
    config: configs.TaskConfig

    def __init__(self, config: configs.TaskConfig) -> None:
        super().__init__(config)
        self.encoder = EndoMambaModel(config)
        self.head = self._new_head()
        self.post_init()

    @classmethod
    def from_encoder(cls, encoder: EndoMambaModel, labels: Sequence[str], input_size: int) -> Self:
        """A copy of the whole encoder, position table included, under a new head."""
        if input_size % (patch_size := encoder.config.patch_size):
            raise AlfSurgError(f"The input size, {input_size}, must be a multiple of the patch size, {patch_size}.")
        shared = {field.name for field in fields(PreTrainedConfig)}
        own = {field.name: getattr(encoder.config, field.name) for field in fields(configs.EndoMambaConfig)}
        settings = {name: value for name, value in own.items() if name not in shared}
        config_class: Any = cls.config_class
        model = cls(config_class(**settings, input_size=input_size, id2label=dict(enumerate(labels))))
        model.encoder.load_state_dict(encoder.state_dict())
        return model

    @property
    def labels(self) -> list[str]:
        return [str(name) for _, name in sorted((self.config.id2label or {}).items())]

    def _new_head(self) -> nn.Module:
        return nn.Linear(self.config.hidden_size, len(self.labels))

    def _classify(self, features: Float[Tensor, "batch dim"], labels: Int[Tensor, " batch"] | None) -> TaskOutput:
        logits = self.head(features).float()
        return TaskOutput(None if labels is None else cross_entropy(logits, labels), logits)

    def _scaled(self, width: int) -> int:
        return 8 * max(1, round(width * self.config.hidden_size / 384 / 8))


@registered
class EndoMambaForVideoClassification(EndoMambaForTask):
    """One label a clip, from the mean of its frames."""

    config: configs.ClassificationConfig

    def forward(self, pixel_values: Pixels, labels: Int[Tensor, " batch"] | None = None) -> TaskOutput:
        return self._classify(self.encoder(pixel_values).pooler_output.mean(1), labels)


@registered
class EndoMambaForPhaseRecognition(EndoMambaForTask):
    """The phase of a clip's last frame, which has seen the frames before it."""

    config: configs.PhaseConfig

    def forward(self, pixel_values: Pixels, labels: Int[Tensor, " batch"] | None = None) -> TaskOutput:
        return self._classify(self.encoder(pixel_values).pooler_output[:, -1], labels)


@registered
class EndoMambaForSegmentation(EndoMambaForTask):
    """Logits `[batch, frames, classes, size, size]` for square frames."""

    config: configs.SegmentationConfig

    def forward(self, pixel_values: Pixels, masks: Int[Tensor, "batch frames size size"] | None = None) -> TaskOutput:
        encoded, depth = self.encoder(pixel_values, output_hidden_states=True), self.config.num_hidden_layers
        layers = [encoded.hidden_states[layer].flatten(0, 1) for layer in (depth // 3, 2 * depth // 3, depth - 1)]
        logits = self.head(encoded.last_hidden_state.flatten(0, 1), layers, pixel_values.shape[-1])
        loss = None if masks is None else segmentation_loss(logits, masks.flatten(0, 1))
        return TaskOutput(loss, logits.unflatten(0, pixel_values.shape[:2]))

    def _new_head(self) -> nn.Module:
        doublings = int(math.log2(self.config.patch_size))
        widths = [self._scaled(width) for width in SEGMENTATION_WIDTHS[: 1 + doublings]]
        return SegmentationHead(self.config.hidden_size, widths, len(self.labels))


@registered
class EndoMambaForDetection(EndoMambaForTask):
    """Boxes in a clip's last frame, as shares of the picture. Given the true ones, it returns the loss instead."""

    config: configs.DetectionConfig

    def forward(
        self,
        pixel_values: Pixels,
        boxes: Float[Tensor, "batch boxes 4"] | None = None,
        labels: Int[Tensor, "batch boxes"] | None = None,
    ) -> TaskOutput:
        proposals = self.head(self.encoder(pixel_values).last_hidden_state[:, -1])
        if boxes is None:
            return TaskOutput(logits=proposals.logits, detections=proposals.detections())
        return TaskOutput(proposals.loss(boxes, labels), proposals.logits)

    def _new_head(self) -> nn.Module:
        return DetectionHead(self.config.hidden_size, self._scaled(DETECTION_WIDTH), len(self.labels))


def load_encoder(source: Source) -> MambaEncoder:
    """The encoder of any FPRL model: a folder, a Hub id, or a released `.pth` file."""
    if Path(source).is_file():
        return convert_checkpoint(source)
    if (kind := MODELS.get(str(read_config(source).get("model_type")))) is None:
        raise AlfSurgError(f"{source}: not an FPRL model. `alf-surg pretrain` makes one.")
    model = kind.from_pretrained(source)
    return getattr(model, "encoder", model)  # type: ignore[arg-type]


class SegmentationHead(nn.Module):
    """A U-Net decoder. Each stage doubles the map, and the first three also take an encoder layer's tokens."""

    def __init__(self, encoder_width: int, widths: list[int], classes: int) -> None:
        super().__init__()
        self.first = _convolution(encoder_width, widths[0])
        self.skips = nn.ModuleList(
            nn.Sequential(nn.RMSNorm(encoder_width), nn.Linear(encoder_width, width)) for width in widths[1 : 1 + SKIPS]
        )
        self.stages = nn.ModuleList(
            nn.Sequential(_convolution(before + after * (stage < SKIPS), after), _convolution(after, after))
            for stage, (before, after) in enumerate(pairwise(widths))
        )
        self.last = nn.Conv2d(widths[-1], classes, 3, padding=1)

    def forward(
        self, tokens: Float[Tensor, "batch patches dim"], layers: list[Float[Tensor, "batch patches dim"]], size: int
    ) -> Float[Tensor, "batch classes size size"]:
        maps = self.first(to_map(tokens))
        for number, stage in enumerate(self.stages):
            parts = [maps, to_map(self.skips[number](layers[number]))] if number < SKIPS else [maps]
            maps = stage(torch.cat([interpolate(part, 2 * maps.shape[-1], mode="bilinear") for part in parts], dim=1))
        return interpolate(self.last(maps), size, mode="bilinear").float()


def segmentation_loss(
    logits: Float[Tensor, "batch classes height width"], masks: Int[Tensor, "batch height width"]
) -> Float[Tensor, ""]:
    """Half cross-entropy and half soft Dice, the latter over the whole batch and averaged over classes."""
    pixels, classes = logits.movedim(1, -1).flatten(0, 2), masks.flatten()
    chances, truth = pixels.softmax(1), one_hot(classes, pixels.shape[1])
    dice = (2 * (chances * truth).sum(0) + 1e-5) / ((chances.square() + truth).sum(0) + 1e-5)
    return (cross_entropy(pixels, classes) + 1 - dice.mean()) / 2


def _convolution(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU())
