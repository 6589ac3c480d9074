"""Fitting the whole-operation model on embedded operations."""

from collections.abc import Sequence

import numpy as np

from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import UNLABELLED
from alf_surg.data.operations import Operation
from alf_surg.embedding.threads import on_one_core
from alf_surg.workflow.cells import Cells
from alf_surg.workflow.examples import Example
from alf_surg.workflow.site import Site
from alf_surg.workflow.spread import fit_site


@on_one_core()
def train_site(
    operations: Sequence[Operation], procedure: Procedure, earlier: Site | None = None, progress: Progress = silent
) -> Site:
    examples, shows_blank = to_examples(operations, procedure.names)
    site = fit_site(examples, procedure, earlier, progress)
    return site._replace(shows_blank=np.maximum(site.shows_blank, shows_blank))


def to_examples(operations: Sequence[Operation], phases: Sequence[str]) -> tuple[list[Example], bool]:
    """The operations in cells, and whether blank frames were kept, as they are if a phase has no others."""
    labels = [operation.frame_labels(phases) for operation in operations]
    marked, blank = np.concatenate(labels), np.concatenate([operation.embeddings.blank for operation in operations])
    shows_blank = bool(set(marked[blank]) - set(marked[~blank]) - {UNLABELLED})
    examples = [
        Example.from_frames(
            frames.vectors.numpy(), shows_blank | ~frames.blank, Cells.over(frames.times, frames.duration), told, own
        )
        for (frames, told), own in zip(((op.embeddings, op.labels) for op in operations), labels, strict=True)
    ]
    return examples, shows_blank
