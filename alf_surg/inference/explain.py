"""Which atomic actions each segment matched."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from alf_surg.core.timeline import Segment
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.embedding.threads import on_one_core
from alf_surg.inference.chunks import score_chunks
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition

MAX_CHUNKS = 16
"""How many chunks, evenly spread, speak for a long segment."""


@on_one_core()
def explain(
    model: AlfSurgForPhaseRecognition, embeddings: Embeddings, segments: Sequence[Segment], *, online: bool = False
) -> tuple[Segment, ...]:
    """The segments with their phases' atomic actions, each with its mean match `s_a`, best first."""
    config = model.config
    if not config.has_text:
        return tuple(segments)
    seconds_a_chunk = config.chunk_frames / config.fps
    counts = [min(MAX_CHUNKS, 1 + int(segment.duration / seconds_a_chunk)) for segment in segments]
    times = [s.start + (np.arange(n) + 0.5) * s.duration / n for s, n in zip(segments, counts, strict=True)]
    outputs = score_chunks(model, embeddings, np.concatenate(times), online=online)
    matches = torch.cat([output["matches"].float().cpu() for output in outputs]).split(counts)
    phases = config.get_procedure().phases

    def explained(segment: Segment, own: torch.Tensor) -> Segment:
        index = config.phases.index(segment.phase)
        atoms = zip(phases[index].actions, own[:, index].mean(0).tolist(), strict=False)  # drops the padding
        return replace(segment, atoms=tuple((text, round(s, 3)) for text, s in sorted(atoms, key=lambda a: -a[1])))

    return tuple(map(explained, segments, matches))
