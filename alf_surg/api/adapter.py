"""An adapter and the backbone that belongs to it."""

import os

from alf_surg.backbones.load import BackboneSource
from alf_surg.core.errors import AlfSurgError
from alf_surg.embedding.embedder import Embedder
from alf_surg.model.modeling import AlfSurgForPhaseRecognition

Adapter = AlfSurgForPhaseRecognition | str | os.PathLike[str]
"""A loaded adapter, its folder, or its Hub id."""
AnyBackbone = BackboneSource | Embedder
"""A backbone's id or path, or one that is already loaded."""


def load_adapter(adapter: Adapter) -> AlfSurgForPhaseRecognition:
    """An adapter that is ready to predict."""
    if isinstance(adapter, str | os.PathLike):
        adapter = AlfSurgForPhaseRecognition.from_pretrained(adapter)
    adapter.require_fitted()
    return adapter


def as_embedder(backbone: AnyBackbone) -> Embedder:
    return backbone if isinstance(backbone, Embedder) else Embedder(backbone)


def embedder_for(model: AlfSurgForPhaseRecognition, backbone: AnyBackbone | None = None) -> Embedder:
    """The backbone that the adapter pins. One that is given must have the same weights."""
    pin = model.config.pin
    embedder = as_embedder(pin if backbone is None or backbone == pin.id else backbone)
    if embedder.pin.revision != pin.revision:
        raise AlfSurgError(f"The adapter was fitted with the backbone {pin}, so it cannot be used with {embedder.pin}.")
    return model.embedder(embedder)
