"""Reading the released FPRL, EndoMamba and VideoMamba files."""

import argparse
import math
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from huggingface_hub.errors import StrictDataclassError
from torch import Tensor

from alf_surg.core.errors import AlfSurgError
from alf_surg.fprl.encoders import EndoMambaModel, MambaEncoder, VideoMambaModel
from alf_surg.models.fprl.configuration import EndoMambaConfig, VideoMambaConfig

WRAPPERS = ("model", "backbone_state_dict", "module")
HEADS = re.compile(
    r"(head|decoder|encoder_to_decoder|aux_decoder|projector|mask_adapter|segmentation_head)\.|mask_token$"
)
"""What the files hold beside the encoder. Any other key that the encoder lacks is an error."""
_NUMPY_SCALAR = np.float64().__reduce__()[0]
HARMLESS: list[Any] = [
    argparse.Namespace,
    np.dtype,
    *(type(np.dtype(kind)) for kind in (np.float32, np.float64, np.int64)),
    _NUMPY_SCALAR,
    (_NUMPY_SCALAR, "numpy.core.multiarray.scalar"),  # its name before NumPy 2
]
"""What a training run saves beside tensors: its arguments and its learning rate."""


def convert_checkpoint(path: str | os.PathLike[str]) -> MambaEncoder:
    """The encoder in a released `.pth` file, sized by its tensors. No code in the file is run."""
    weights = _encoder_weights(_read(path))
    try:
        if weights["patch_embed.proj.weight"].ndim == 4:  # the ImageNet model has no time axis
            weights["patch_embed.proj.weight"] = weights["patch_embed.proj.weight"][:, :, None]
        with torch.device("meta"):
            model = _model_for(weights)
        model.load_state_dict({key: tensor.float().contiguous() for key, tensor in weights.items()}, assign=True)
    except KeyError as error:
        raise AlfSurgError(f"{path}: not an FPRL, EndoMamba or VideoMamba file; it lacks {error}.") from None
    except (RuntimeError, ValueError, IndexError, StrictDataclassError) as error:
        raise AlfSurgError(f"{path}: does not fit the encoder. {' '.join(str(error).split())[:400]}") from None
    return model.eval()


def _read(path: str | os.PathLike[str]) -> Any:
    try:
        with torch.serialization.safe_globals(HARMLESS):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # an unpickler fails in many ways
        raise AlfSurgError(f"{path}: is missing or damaged, or holds code and not just weights.") from error


def _encoder_weights(saved: Any) -> dict[str, Tensor]:
    if not isinstance(saved, Mapping):
        return {}
    if wrapped := [saved[key] for key in WRAPPERS if key in saved]:
        return _encoder_weights(wrapped[0])
    named = {str(key).removeprefix("module.").removeprefix("encoder."): value for key, value in saved.items()}
    return {key: value for key, value in named.items() if isinstance(value, Tensor) and not HEADS.match(key)}


def _model_for(weights: Mapping[str, Tensor]) -> MambaEncoder:
    width, *_, patch_size = weights["patch_embed.proj.weight"].shape
    has_cls_token = "cls_token" in weights
    depth, bidirectional = (sum(key.endswith(name) for key in weights) for name in (".A_log", ".A_b_log"))
    sizes: dict[str, Any] = {
        "image_size": patch_size * math.isqrt(weights["pos_embed"].shape[1] - has_cls_token),
        "patch_size": patch_size,
        "hidden_size": width,
        "num_hidden_layers": depth,
        "state_size": weights["layers.0.mixer.A_log"].shape[1],
        "history": {"source": "converted from a PyTorch checkpoint, whose licence applies"},
    }
    if bidirectional < depth:
        return EndoMambaModel(EndoMambaConfig(**sizes, num_spatial_layers=bidirectional, use_cls_token=has_cls_token))
    table = weights.get("temporal_pos_embedding")
    return VideoMambaModel(VideoMambaConfig(**sizes, num_frames=0 if table is None else table.shape[1]))
