"""Finding the labelled rows that the others contradict."""

from collections.abc import Iterator, Sequence

import numpy as np

from alf_surg.core.arrays import Floats
from alf_surg.core.timeline import UNLABELED, Segment, runs
from alf_surg.workflow.offline import decode
from alf_surg.workflow.site import Site
from alf_surg.workflow.training_set import TrainingSet

LEAST_ROWS = 3
"""Of a phase. With fewer, nothing says which of them is wrong."""


def contradicted(data: TrainingSet, site: Site, scores: Sequence[Floats]) -> Iterator[tuple[str, Segment, str]]:
    """Each such row with its recording's name, and the phase that it seems to show.

    A recording is decoded with scores that were learnt from the others, and with its own labels as evidence that can
    be outweighed: by those scores, and by where its other labels put the phases.
    """
    settings, names = site.settings.training, data.procedure.names
    witnesses = [row.phase for example in data.examples for row in example.timeline]
    for example, own in zip(data.examples, scores, strict=True):
        rows = [row for row in example.timeline if witnesses.count(row.phase) >= LEAST_ROWS]
        if not rows or not settings.contradicted_below:
            continue
        weights = np.zeros(len(own))
        for first, past in runs(example.labels):
            # A long stretch is surer than a short one, since whoever labelled it has watched more.
            weights[first:past] = settings.label_worth * max(1, (past - first) * example.seconds / 60) / (past - first)
        beliefs, _, _ = decode(example.observed(own)._replace(label_weights=weights), site)
        for row in rows:
            cells = slice(int(row.start / example.seconds), int(np.ceil(row.end / example.seconds)))
            belief = beliefs[cells][example.labels[cells] != UNLABELED]
            if len(belief) and belief[:, names.index(row.phase)].mean() < settings.contradicted_below:
                witnesses.remove(row.phase)
                if row.phase in witnesses:
                    yield example.timeline.video, row, names[belief.mean(0).argmax()]
