"""How a frame becomes features. One description is both an adapter's config field and the embedding cache's key."""

from dataclasses import dataclass

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import BackbonePin

_LIMITS = {"layer": range(1, 129), "size": range(32, 1025), "patches": range(257)}


@dataclass(frozen=True)
class FeatureSpec:
    """It goes into shared adapters, so it never holds a path or a file's name."""

    backbone: str
    """A Hub id, a name such as `surgvlp`, or `local` for weights from the user's disk."""
    revision: str
    """The Hub commit, or `sha256:...` of weights that have none."""
    license: str = "unknown"
    layer: int | None = None
    """How many of a transformer's blocks are run. By default all."""
    size: int | None = None
    """The side, in pixels, of the square that the whole picture is resized to. By default the backbone's own way."""
    patches: int = 0
    """How many merged patch tokens a frame keeps beside its pooled vector."""
    tuned: str = ""
    """The hash of weights that replace some of the backbone's."""

    def __post_init__(self) -> None:
        for name, allowed in _LIMITS.items():
            value = getattr(self, name)
            if not (type(value) is int and value in allowed) and (value is not None or name == "patches"):
                raise AlfSurgError(f"The features' {name} must be from {allowed[0]} to {allowed[-1]}, not {value!r}.")

    @property
    def pin(self) -> BackbonePin:
        return BackbonePin(self.backbone, self.revision, self.license)

    def __str__(self) -> str:
        details = {"layer": self.layer, "size": self.size, "patches": self.patches, "tuned": self.tuned[-12:]}
        return " ".join([str(self.pin), *(f"{name}={value}" for name, value in details.items() if value)])
