"""Which device, and which number format on it, is the fastest that stays true to fp32."""

import os

import numpy as np
import torch

from alf_surg.backbones.backbone import Backbone
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import DEFAULT_BACKBONE, TEXT_BACKBONE
from alf_surg.embedding.cache import Cache
from alf_surg.embedding.fast.processor import has_arm_bf16, has_bf16, has_int8, has_onednn
from alf_surg.embedding.frozen import FrozenBackbone
from alf_surg.video.scene import PHASES, Scene

PRECISIONS = ("auto", "fp32", "bf16", "fp16", "int8", "int7")
MIN_COSINE = 0.995
"""With fp32, on each trial picture. Real frames are to keep 0.99."""
MEASURED = (DEFAULT_BACKBONE, TEXT_BACKBONE, "microsoft/resnet-50")
"""Measured on real operations in each format of an x86 processor, so they need no trial there."""
_HAVE_INT8 = ("siglip", "clip", "dinov2", "vit")
"""Not ResNets: in int8, some real frames kept a cosine of only 0.985 with ResNet-50."""
_NEEDS = {"int8": "a processor with VNNI or AMX", "int7": "an x86 processor"}
_SMALL = 256
"""A narrower model gains less from a short format than it takes to set one up."""


def choose_device(device: str | torch.device | None) -> torch.device:
    """The one given, or else this process's GPU, Apple's, or the CPU."""
    if device is None:
        if torch.cuda.is_available():
            return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError):
        raise AlfSurgError(f"{device}: this machine, or this build of torch, has no such device.") from None


def choose_precision(asked: str, backbone: Backbone, device: torch.device, cache: Cache) -> str:
    """The precision asked for or, for `auto`, the fastest that passes its trial.

    `ALF_SURG_PRECISION` overrides `auto`, and so reaches every command.
    """
    if asked == "auto":
        asked = os.environ.get("ALF_SURG_PRECISION") or asked
    if asked not in PRECISIONS:
        raise AlfSurgError(f"{asked}: not a precision. Choose from {', '.join(PRECISIONS)}.")
    if asked in _NEEDS and asked not in _integer_formats(backbone, device):
        raise AlfSurgError(f"{asked} needs {_NEEDS[asked]}, and a SigLIP, CLIP, DINOv2 or ViT tower.")
    if asked != "auto":
        return asked
    for precision in _fastest_first(backbone, device):
        if device.type == "cpu" and has_onednn() and backbone.pin.id in MEASURED:
            return precision
        if _remembered_trial(backbone, precision, device, cache) >= MIN_COSINE:
            return precision
    return "fp32"


def trial(backbone: Backbone, precision: str, device: torch.device) -> float:
    """The lowest cosine with fp32 on a few synthetic pictures. No frame of the user's has a say in it."""
    scene = Scene(seed=0)
    views = [backbone.preprocessing.view(scene.picture(phase, 0.5, 0)) for phase in PHASES]
    exact, short = (FrozenBackbone(backbone, backbone.pooled_features, one, device) for one in ("fp32", precision))
    expected = exact.embed_views(views)["vector"]
    try:
        return float((expected * short.embed_views(views)["vector"]).sum(-1).min())
    except (AlfSurgError, RuntimeError, TypeError):  # the format overflows, or one of the model's operations lacks it
        return 0.0


def _remembered_trial(backbone: Backbone, precision: str, device: torch.device, cache: Cache) -> float:
    entry = cache.trial(backbone.pin, f"{precision}-{device.type}")
    if known := list(entry.read()):
        return known[0]["cosine"].item()
    cosine = trial(backbone, precision, device)
    entry.add({"cosine": np.array([cosine])})
    return cosine


def _fastest_first(backbone: Backbone, device: torch.device) -> list[str]:
    if device.type != "cpu":
        return ["fp16", "bf16"]
    settings = backbone.settings.get("vision_config") or backbone.settings.get("image") or backbone.settings
    width = max(settings.get("hidden_sizes") or [settings.get("hidden_size", _SMALL)])
    if width < _SMALL or _model_type(backbone).startswith("fprl"):  # FPRL's scan is an fp32 kernel
        return []
    return _integer_formats(backbone, device)[:1] + ["bf16"] * (has_bf16() or has_arm_bf16())


def _integer_formats(backbone: Backbone, device: torch.device) -> list[str]:
    if device.type != "cpu" or _model_type(backbone).partition("_")[0] not in _HAVE_INT8:
        return []
    return ["int8"] * has_int8() + ["int7"] * has_onednn()


def _model_type(backbone: Backbone) -> str:
    return str(backbone.settings.get("model_type"))
