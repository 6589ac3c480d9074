"""From a DINOv2 state dict in timm's layout, such as SurgeNetDINO's, to a folder in transformers' format."""

import math
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor
from transformers import BitImageProcessorPil, Dinov2Config, Dinov2Model

from alf_surg.backbones.preprocessing import IMAGENET_MEAN, IMAGENET_STD
from alf_surg.core.errors import AlfSurgError
from alf_surg.pretrained import quietly

_HEAD_WIDTH = 64
_PROJECTIONS = ("q_proj", "k_proj", "v_proj")
_NAMES = {
    "cls_token": "embeddings.cls_token",
    "pos_embed": "embeddings.position_embeddings",
    "patch_embed.proj.": "embeddings.patch_embeddings.projection.",
    "blocks.": "encoder.layer.",
    "attn.proj.": "attention.o_proj.",
    "ls1.gamma": "layer_scale1.lambda1",
    "ls2.gamma": "layer_scale2.lambda1",
    "norm.": "layernorm.",
}
_ONLY_FOR_TRAINING = ("mask_token", "head.", "dino_head.", "ibot_head.")


def convert(weights: Mapping[str, Tensor], folder: Path, source: Path) -> None:
    """Sizes are read off the tensors. The whole picture is resized to the side that the positions were learnt for."""
    try:
        width, _, patch, _ = weights["patch_embed.proj.weight"].shape
        side = math.isqrt(weights["pos_embed"].shape[1] - 1) * patch
        config = Dinov2Config(
            hidden_size=width,
            num_attention_heads=max(1, width // _HEAD_WIDTH),
            num_hidden_layers=sum(key.endswith("ls1.gamma") for key in weights),
            patch_size=patch,
            image_size=side,
            use_mask_token=False,
        )
        with torch.device("meta"):
            model = Dinov2Model(config)
        model.load_state_dict(_renamed(weights), assign=True)  # strict, so it checks every name and shape
    except (AttributeError, KeyError, ValueError, RuntimeError) as error:
        detail = " ".join(str(error).split())[:200]
        raise AlfSurgError(f"{source}: not a DINOv2 checkpoint in timm's layout ({detail}).") from error
    whole = {"height": side, "width": side}
    processor = BitImageProcessorPil(size=whole, do_center_crop=False, image_mean=IMAGENET_MEAN, image_std=IMAGENET_STD)
    with quietly():
        model.save_pretrained(folder)
        processor.save_pretrained(folder)


def _renamed(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    renamed = {}
    for key, tensor in weights.items():
        if key.startswith(_ONLY_FOR_TRAINING):
            continue
        for old, new in _NAMES.items():
            key = key.replace(old, new)
        if "attn.qkv" in key:
            for name, third in zip(_PROJECTIONS, tensor.chunk(3), strict=True):
                renamed[key.replace("attn.qkv", f"attention.{name}")] = third.clone()
        else:
            renamed[key] = tensor
    return renamed
