"""How well an adapter will do, judged on labelled recordings that its fitting did not see."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alf_surg.core.progress import silent
from alf_surg.core.timeline import UNLABELLED, Timeline
from alf_surg.metrics.frames import confusion, mean_defined, phase_scores, share_right
from alf_surg.model.fitting import fit_model, new_model
from alf_surg.model.modeling import AlfSurgForPhaseRecognition
from alf_surg.stages import FitOptions, Operation

MAX_FOLDS = 5
"""With more labelled recordings than this, they are left out in this many groups."""


def estimate_scores(
    start: AlfSurgForPhaseRecognition, operations: Sequence[Operation], options: FitOptions = FitOptions()
) -> dict[str, Any] | None:
    """Pooled scores on the left-out labels; None unless most phases can be both learnt and tested.

    A row that has a confidence may be a model's own guess, so it teaches but is never the truth.
    """
    procedure, known, quiet = (
        start.config.get_procedure(),
        bool(start.config.shots),
        replace(options, accelerator=None, progress=silent),
    )
    phases, tested = procedure.names, 0
    counts = confusion([], [], len(phases))
    judges = [operation for operation in operations if _truth(operation).segments]
    folds = [judges[first::MAX_FOLDS] for first in range(min(MAX_FOLDS, len(judges)))]
    for done, fold in enumerate(folds):
        rest = [operation for operation in operations if not any(operation is judge for judge in fold)]
        shown = {segment.phase for operation in rest for segment in operation.labels}
        shown = set(phases) if known and shown else shown
        fold = [judge for judge in fold if any(segment.phase in shown for segment in _truth(judge))]
        if fold and len(shown) > 1:
            taught = procedure.keep(shown)
            fresh = start if known else new_model(start.config.unfitted(procedure=taught.to_dict()), options.seed)
            model = fit_model(fresh, rest, quiet)
            for judge in fold:
                found = model.decode(judge.embeddings)
                truth = _truth(judge).indices_at(found.times, phases)
                truth[~np.isin(truth, list(map(phases.index, taught.names)))] = UNLABELLED
                seconds = np.diff(found.times, append=found.end)
                counts += confusion(truth, found.indices_at(found.times, phases), len(phases), seconds)
            tested += len(fold)
        options.progress("Estimating the scores", done + 1, len(folds))

    f1 = np.where(counts.any(1), phase_scores(counts).f1, np.nan)
    if counts.any(1).sum() <= max(1, len(phases) / 2):
        return None
    return {
        "accuracy": round(share_right(counts), 1),
        "f1": round(mean_defined(f1), 1),
        "phase_f1": [None if np.isnan(score) else round(float(score), 1) for score in f1],
        "recordings": tested,
    }


def _truth(operation: Operation) -> Timeline:
    return replace(operation.labels, segments=tuple(row for row in operation.labels if row.confidence is None))
