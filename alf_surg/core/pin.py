"""Which backbone an adapter was fitted with."""

from dataclasses import dataclass

DEFAULT_BACKBONE = "facebook/dinov2-small"
TEXT_BACKBONE = "google/siglip-base-patch16-224"
"""The default wherever pictures are matched with text, as in the paper's method."""


@dataclass(frozen=True)
class BackbonePin:
    """Identifies a backbone's weights. It goes into shared adapters, so it never holds a path or a file's name."""

    id: str
    """A Hub id, a name such as `surgenet` or `surgvlp`, or `local` for weights from the user's disk."""
    revision: str
    """The Hub commit, or `sha256:...` of weights that have none."""
    license: str = "unknown"
    """As the Hub spells it, such as `apache-2.0` or `cc-by-nc-sa-4.0`."""

    @property
    def on_hub(self) -> bool:
        return "/" in self.id

    def __str__(self) -> str:
        return f"{self.id}@{self.revision.removeprefix('sha256:')[:12]}"
