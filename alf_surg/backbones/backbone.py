"""What every backbone offers."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.features import FeatureSpec
from alf_surg.core.pin import BackbonePin

MAX_PATCHES = 40
FEATURE_BYTES = 15_400
"""What a frame's vector and patches may take in the cache. The rest of 16 kB is for what else is known of it."""

Weights = Mapping[str, Tensor]
"""Tensors that replace a tower's own of the same names."""


class Backbone(ABC):
    """An encoder in a folder. Making one reads no weights; each tower is loaded when it is asked for."""

    def __init__(self, pin: BackbonePin, folder: Path) -> None:
        self.pin = pin
        self.folder = folder

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The folder's `config.json`."""
        return read_settings(self.folder)

    @property
    @abstractmethod
    def dim(self) -> int:
        """The length of an embedding."""

    @property
    @abstractmethod
    def preprocessing(self) -> Preprocessing:
        """How a picture becomes the image tower's input."""

    @abstractmethod
    def load_image_tower(self) -> nn.Module:
        """A new, trainable fp32 module in eval mode, from `[batch, 3, height, width]` pixels to `[batch, dim]`."""

    def load_tower(self, features: FeatureSpec, weights: Weights | None = None) -> nn.Module:
        """The image tower for these features. With patches, it also gives tokens as `[batch, rows, columns, width]`."""
        if features.layer or weights:
            raise AlfSurgError(f"{self.pin.id}: only a vision transformer can be cut short or adapted.")
        return self.load_image_tower()

    @property
    def patch_dim(self) -> int:
        """The width of a patch token, or 0 if there are none."""
        return 0

    @property
    def pooled_features(self) -> FeatureSpec:
        """The backbone's own embedding, as its authors compute it."""
        return FeatureSpec(self.pin.id, self.pin.revision, self.pin.license)

    @property
    def patch_features(self) -> FeatureSpec:
        """The whole picture, with as many patch tokens as the cache has room for. Without any, the pooled features."""
        if not self.patch_dim:
            return self.pooled_features
        patches = min(MAX_PATCHES, (FEATURE_BYTES - 4 * self.dim) // self.patch_dim)
        return replace(self.pooled_features, size=self.preprocessing.crop[0], patches=patches)

    @property
    def has_text(self) -> bool:
        return False

    def load_text_tower(self) -> nn.Module:
        """A new fp32 module in eval mode, from a list of texts to `[texts, dim]`."""
        raise AlfSurgError(f"{self.pin.id}: a vision-only backbone, which cannot embed text.")


def weights_hash(weights: Weights | None) -> str:
    """What `FeatureSpec.tuned` says of changed weights. They count in half precision, in which they are stored."""
    if not weights:
        return ""
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(name.encode() + weights[name].detach().cpu().half().numpy().tobytes())
    return f"sha256:{digest.hexdigest()}"


def read_settings(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        raise AlfSurgError(f"{folder}: not a backbone; its config.json is missing or damaged.") from None
