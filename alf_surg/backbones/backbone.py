"""What every backbone offers."""

import json
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import nn

from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import BackbonePin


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

    @property
    def has_text(self) -> bool:
        return False

    def load_text_tower(self) -> nn.Module:
        """A new fp32 module in eval mode, from a list of texts to `[texts, dim]`."""
        raise AlfSurgError(f"{self.pin.id}: a vision-only backbone, which cannot embed text.")


def read_settings(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        raise AlfSurgError(f"{folder}: not a backbone; its config.json is missing or damaged.") from None
