"""A recording as fitting sees it."""

from dataclasses import dataclass

from alf_surg.core.timeline import Timeline
from alf_surg.embedding.embeddings import Embeddings


@dataclass(frozen=True)
class Operation:
    """One recording's embeddings, with whatever was labelled of it. A timeline with no segments is no label at all."""

    embeddings: Embeddings
    labels: Timeline
