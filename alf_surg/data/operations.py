"""A recording as fitting sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alf_surg.core.timeline import Timeline
from alf_surg.embedding.embeddings import Embeddings


@dataclass(frozen=True)
class Operation:
    """One recording's embeddings, with whatever was labelled of it. A timeline with no segments is no label at all."""

    embeddings: Embeddings
    labels: Timeline

    def frame_labels(self, phases: Sequence[str]) -> NDArray[np.int64]:
        """The index of each embedded frame's phase, or `UNLABELLED`."""
        return self.labels.indices_at(self.embeddings.times, phases)
