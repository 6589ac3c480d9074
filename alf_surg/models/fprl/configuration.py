"""What the `config.json` of an FPRL model holds. The defaults are the published `small` size."""

from dataclasses import field
from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

from alf_surg.core.errors import require_choice

FORMAT_VERSION = 1


@strict
class MambaEncoderConfig(PreTrainedConfig):
    """What the student and the teacher share. It never holds a path or a recording's name."""

    format_version: int = FORMAT_VERSION
    image_size: int = 224
    patch_size: int = 16
    hidden_size: int = 384
    num_hidden_layers: int = 24
    state_size: int = 16
    drop_path_rate: float | int = 0.1
    initializer_range: float = 0.02
    history: dict[str, Any] = field(default_factory=dict)
    """How the weights came about, for the card."""

    def validate_sizes(self) -> None:
        if min(self.patch_size, self.hidden_size, self.num_hidden_layers, self.state_size, self.image_size) < 1:
            raise ValueError("sizes must be above zero")
        if self.image_size % self.patch_size or self.hidden_size % 2:
            raise ValueError("image_size must be a multiple of patch_size, and hidden_size even")

    @property
    def grid(self) -> int:
        """Patches along one side."""
        return self.image_size // self.patch_size


@strict
class EndoMambaConfig(MambaEncoderConfig):
    model_type = "fprl_endomamba"

    num_spatial_layers: int = 12
    """The first layers look both ways within one frame. The others are causal, over all frames."""
    use_cls_token: bool = False
    """The released fine-tuned models put one before every frame."""


@strict
class VideoMambaConfig(MambaEncoderConfig):
    model_type = "fprl_videomamba"

    num_frames: int = 0
    """Rows of the learnt temporal table. The ImageNet model has none."""


@strict
class TaskConfig(EndoMambaConfig):
    """A student with a head. `id2label` names its classes."""

    input_size: int = 224
    """The side of the pictures that it was fine-tuned on."""


@strict
class ClassificationConfig(TaskConfig):
    model_type = "fprl_classification"


@strict
class PhaseConfig(TaskConfig):
    model_type = "fprl_phases"


@strict
class SegmentationConfig(TaskConfig):
    model_type = "fprl_segmentation"


@strict
class DetectionConfig(TaskConfig):
    model_type = "fprl_detection"


SIZES: dict[str, dict[str, Any]] = {
    "small": {},
    "tiny": {
        "image_size": 96,
        "patch_size": 12,
        "hidden_size": 96,
        "num_hidden_layers": 4,
        "num_spatial_layers": 2,
        "state_size": 4,
        "drop_path_rate": 0.0,
        "initializer_range": 0.06,
    },
}
"""Keywords of `EndoMambaConfig`."""


def size_config(size: str) -> EndoMambaConfig:
    require_choice("size", size, SIZES)
    return EndoMambaConfig(**SIZES[size])
