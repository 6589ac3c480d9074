"""Backbones in the format of transformers: CLIP- and SigLIP-style pairs of towers, and vision-only models."""

import copy
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from jaxtyping import Float
from safetensors import SafetensorError
from torch import Tensor, nn

from alf_surg.backbones.backbone import Backbone, Weights
from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.features import FeatureSpec
from alf_surg.pretrained import quietly

_NO_CODE: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
NO_KERNELS: dict[str, Any] = {"use_kernels": False}
"""Or a model that is trained on a GPU fetches code from the Hub, and fails offline."""
_TRANSFORMERS = ("siglip", "clip", "dinov2", "vit")


class PairedImageTower(nn.Module):
    """The image half of a model that embeds pictures and texts in one space."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        del model.text_model
        self.model = model

    def forward(self, pixels: Float[Tensor, "batch 3 height width"]) -> Float[Tensor, "batch dim"]:
        return self.model.get_image_features(pixel_values=pixels).pooler_output


class PairedTextTower(nn.Module):
    """The text half. Texts are padded to full length, as SigLIP was trained."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__()
        del model.vision_model
        self.model = model
        self.tokenizer = tokenizer

    def forward(self, texts: Sequence[str]) -> Float[Tensor, "texts dim"]:
        length = self.model.config.text_config.max_position_embeddings
        tokens = self.tokenizer(list(texts), padding="max_length", truncation=True, max_length=length)
        return self.model.get_text_features(**tokens.convert_to_tensors("pt").to(self.model.device)).pooler_output


class VisionTower(nn.Module):
    """A vision-only model's pooled output or, if it has none, its class token."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Float[Tensor, "batch 3 height width"]) -> Float[Tensor, "batch dim"]:
        output = self.model(pixel_values=pixels)
        pooled = getattr(output, "pooler_output", None)
        return output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)


class PatchTower(nn.Module):
    """A vision transformer at any size, which gives its patch tokens beside its pooled output."""

    def __init__(self, model: Any, patch_size: int) -> None:
        super().__init__()
        self.model, self.patch_size = model, patch_size

    def forward(
        self, pixels: Float[Tensor, "batch 3 height width"]
    ) -> tuple[Float[Tensor, "batch dim"], Float[Tensor, "batch rows columns patch_dim"]]:
        encode = getattr(self.model, "get_image_features", self.model)
        output = encode(pixel_values=pixels, interpolate_pos_encoding=True)
        rows, columns = (side // self.patch_size for side in pixels.shape[2:])
        tokens = output.last_hidden_state
        pooled = tokens[:, 0] if output.pooler_output is None else output.pooler_output
        return pooled, tokens[:, -rows * columns :].unflatten(1, (rows, columns))


class PretrainedBackbone(Backbone):
    @property
    def has_text(self) -> bool:
        return "text_config" in self.settings or "text_config_dict" in self.settings

    @cached_property
    def dim(self) -> int:
        config = self._config
        if self.has_text:
            return getattr(config, "projection_dim", None) or config.vision_config.hidden_size
        return config.hidden_sizes[-1] if hasattr(config, "hidden_sizes") else config.hidden_size

    @cached_property
    def preprocessing(self) -> Preprocessing:
        with loading(self.folder, "image processor"):
            processor = transformers.AutoImageProcessor.from_pretrained(self.folder, backend="pil", **_NO_CODE)
            return Preprocessing.from_processor(processor.to_dict())

    def load_image_tower(self) -> nn.Module:
        if self.has_text:
            return PairedImageTower(self._load(without="text_config")).eval()
        return VisionTower(self._load()).eval()

    @cached_property
    def patch_dim(self) -> int:
        known = str(self.settings.get("model_type")).partition("_")[0] in _TRANSFORMERS
        return _vision(self._config).hidden_size if known and hasattr(_vision(self._config), "patch_size") else 0

    def load_tower(self, features: FeatureSpec, weights: Weights | None = None) -> nn.Module:
        if not self.patch_dim or features == self.pooled_features:
            return super().load_tower(features, weights)
        model = self._load(without="text_config" if self.has_text else None, layers=features.layer)
        if self.has_text:
            del model.text_model
        with loading(self.folder, "adapted weights"):
            changed = {name: tensor.half().float() for name, tensor in (weights or {}).items()}
            if unknown := model.load_state_dict(changed, strict=False, assign=True).unexpected_keys:
                raise ValueError(f"it has no {unknown[0]}")
        return PatchTower(model, _vision(self._config).patch_size).eval()

    def load_text_tower(self) -> nn.Module:
        if not self.has_text:
            return super().load_text_tower()
        with loading(self.folder, "tokenizer"):
            tokenizer = transformers.AutoTokenizer.from_pretrained(self.folder, **_NO_CODE)
            if len(tokenizer) <= len(tokenizer.all_special_ids):  # what transformers makes of missing files
                raise ValueError("its vocabulary is missing")
        return PairedTextTower(self._load(without="vision_config"), tokenizer).eval()

    @cached_property
    def _config(self) -> Any:
        with loading(self.folder, "config"):
            config = transformers.AutoConfig.from_pretrained(self.folder, **_NO_CODE)
            model: Any = transformers.MODEL_MAPPING[type(config)]
        paired = hasattr(model, "get_image_features") and hasattr(model, "get_text_features")
        if not (paired if self.has_text else model.main_input_name == "pixel_values"):
            raise AlfSurgError(f"{self.folder}: a {config.model_type} model, which does not embed pictures.")
        return config

    def _load(self, without: str | None = None, layers: int | None = None) -> Any:
        """The model, with no layers in the tower whose sub-config is named, so that their weights are never read."""
        config = copy.deepcopy(self._config)
        if without:
            getattr(config, without).num_hidden_layers = 0
        if layers:
            _vision(config).num_hidden_layers = layers
        with loading(self.folder, "weights"):
            model, report = transformers.AutoModel.from_pretrained(
                self.folder, config=config, dtype=torch.float32, output_loading_info=True, **NO_KERNELS, **_NO_CODE
            )
            if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
                raise ValueError(f"{missing[0]} is missing")
        if report["missing_keys"]:
            model.pooler = None  # a classifier's checkpoint has no pooler, and a random one would change with each load
        return model


def _vision(config: Any) -> Any:
    return getattr(config, "vision_config", config)


@contextmanager
def loading(source: Path, what: str) -> Iterator[None]:
    """Load quietly, and say plainly which piece of a backbone is at fault."""
    try:
        with quietly():
            yield
    except (OSError, ValueError, KeyError, RuntimeError, ImportError, SafetensorError, pickle.UnpicklingError) as error:
        cause = str(error).partition("\n")[0].split(". ")[0].rstrip(".")
        raise AlfSurgError(f"{source}: the backbone's {what} could not be loaded: {cause}.") from error
