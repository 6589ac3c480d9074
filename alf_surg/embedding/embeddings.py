"""A recording's frames as vectors."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int8
from numpy.typing import NDArray
from torch import Tensor

from alf_surg.core.arrays import Floats
from alf_surg.core.timeline import Exclusion
from alf_surg.video.sketch import Sketches


@dataclass(frozen=True)
class Embeddings:
    """One row a time. Times may be irregular, and times that fall on one frame have the same row."""

    times: NDArray[np.float64]
    vectors: Float[Tensor, "frames dim"]
    """Unit length, fp32, on the CPU."""
    blank: NDArray[np.bool_]
    """Frames that show nothing: one flat colour, or noise."""
    duration: float
    """Of the whole recording."""
    patches: Int8[Tensor, "frames patches width"] | None = None
    """Merged patch tokens, in no order. Only their direction counts."""
    excluded: tuple[Exclusion, ...] = ()
    """What the pictures and the file say is not surgery."""
    sketches: Sketches | None = None
    """What `excluded` was judged from, for judging again online or with more frames."""

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: slice | NDArray[np.int64]) -> "Embeddings":
        """Some of the frames, of a recording that is as long as before."""
        columns = {name: getattr(self, name) for name in ("times", "vectors", "blank", "patches", "sketches")}
        return replace(self, **{name: column[rows] for name, column in columns.items() if column is not None})


def looks(vectors: Floats) -> Floats:
    """A recording's vectors less their mean, at unit length: products of two say how alike they look within it."""
    centered = vectors - vectors.mean(0)
    return centered / (np.linalg.norm(centered, axis=1, keepdims=True) + 1e-9)
