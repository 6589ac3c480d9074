"""The frozen teacher: VideoMamba or any ViT, answering on the student's grid."""

import inspect
from pathlib import Path
from typing import Any, NamedTuple

import torch
from jaxtyping import Float, Int, UInt8
from torch import Tensor
from torch.nn.functional import interpolate

from alf_surg.backbones.load import load_backbone
from alf_surg.backbones.local import content_hash
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import BackbonePin
from alf_surg.embedding.threads import single_threaded_pool
from alf_surg.fprl.base import Source
from alf_surg.fprl.conversion import convert_checkpoint
from alf_surg.fprl.encoders import MambaEncoder
from alf_surg.functional.patches import IMAGENET_MEAN, IMAGENET_STD, Tokens, crop_grid, normalise

MEMORY = 1_000_000_000
"""Bytes of tokens that one process may remember."""

Pictures = UInt8[Tensor, "batch frames 3 height width"]


class Teacher(NamedTuple):
    model: Any
    pin: BackbonePin
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD

    @property
    def width(self) -> int:
        return self.model.config.hidden_size

    @property
    def is_vit(self) -> bool:
        return not isinstance(self.model, MambaEncoder)

    @torch.no_grad()
    def look(self, pictures: Pictures, grid: int) -> Tokens:
        """The pictures are resized so that the teacher cuts them into `grid` by `grid` patches."""
        pixels = normalise(pictures.flatten(0, 1), self.mean, self.std)
        side = grid * self.model.config.patch_size
        pixels = interpolate(pixels, side, mode="bilinear", antialias=True).to(self.model.dtype)
        if not self.is_vit:
            return self.model(pixels.unflatten(0, pictures.shape[:2])).last_hidden_state.float()
        asks = "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
        tokens = self.model(pixels, **({"interpolate_pos_encoding": True} if asks else {})).last_hidden_state
        return tokens[:, -(grid**2) :].unflatten(0, pictures.shape[:2]).float()  # class and register tokens come first


class RememberingTeacher:
    """Looks at each whole frame once, and answers for any crop of it by resampling those tokens.

    On a CPU a ViT costs many times what the tiny student does, so this is what makes pre-training there affordable.
    """

    def __init__(self, teacher: Teacher, grid: int) -> None:
        self.teacher, self.grid = teacher, grid
        self._seen: dict[tuple[int, ...], Tensor] = {}
        self._pool = single_threaded_pool(torch.get_num_threads() if teacher.model.device.type == "cpu" else 1)

    def look(
        self, whole: Pictures, frames: Int[Tensor, "batch frames 2"], boxes: Float[Tensor, "batch 4"], grid: int
    ) -> Tokens:
        """`frames` identifies each picture by its video's number and its own."""
        keys = map(tuple, frames.flatten(0, 1).tolist())
        tokens = torch.stack(list(self._pool.map(self._recall, whole.flatten(0, 1), keys))).float()
        return crop_grid(tokens, boxes.repeat_interleave(whole.shape[1], 0), grid).unflatten(0, whole.shape[:2])

    def _recall(self, picture: Tensor, key: tuple[int, ...]) -> Tensor:
        if key in self._seen:
            return self._seen[key]
        # One picture at a time, so that its tokens do not depend on what was remembered, or on the cores.
        tokens = self.teacher.look(picture[None, None], self.grid)[0, 0].bfloat16()
        if len(self._seen) * tokens.nbytes < MEMORY:
            self._seen[key] = tokens
        return tokens


def load_teacher(source: Source) -> Teacher:
    """A ViT or a converted VideoMamba, from a folder or the Hub, or VideoMamba's released `.pth` file."""
    if Path(source).is_file():
        return Teacher(convert_checkpoint(source), BackbonePin("local", content_hash([Path(source)])))
    backbone = load_backbone(source)
    tower = backbone.load_image_tower()
    model: Any = getattr(tower, "model", None)
    model = getattr(model, "vision_model", model)
    if not (isinstance(model, MambaEncoder) or _is_image_vit(getattr(model, "config", None))):
        raise AlfSurgError(f"{source}: cannot teach. A teacher is VideoMamba, or an image ViT with one token a patch.")
    if not any(backbone.folder.glob("*processor_config.json")):
        return Teacher(model, backbone.pin)
    return Teacher(model, backbone.pin, backbone.preprocessing.mean, backbone.preprocessing.std)


def _is_image_vit(config: Any) -> bool:
    """Swin and its kin merge patches, MAE shuffles them, and a video model wants clips of its own length."""
    irregular = any(hasattr(config, name) for name in ("depths", "mask_ratio", "num_frames"))
    return isinstance(getattr(config, "patch_size", None), int) and not irregular
