"""How well an adapter will do, judged on labelled recordings that its fitting did not see."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import UNLABELLED, Timeline
from alf_surg.data.operations import Operation
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.inference.recognise import decide
from alf_surg.inference.segments import Decision
from alf_surg.inference.whole import decide_whole
from alf_surg.metrics.frames import confusion, mean_defined, phase_scores, share_right
from alf_surg.models.alf_surg.configuration import AlfSurgConfig
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition
from alf_surg.training.fewshot import extend_adapter
from alf_surg.training.site import train_site

MAX_FOLDS = 5
"""With more labelled recordings than this, they are left out in this many groups."""

Train = Callable[[AlfSurgConfig, Sequence[Operation]], AlfSurgForPhaseRecognition]
Learn = Callable[[Sequence[Operation], Procedure], Callable[[Embeddings], Decision]]
"""Fits on operations, and gives the function that decides a recording."""


def learner(config: AlfSurgConfig, train: Train, earlier: AlfSurgForPhaseRecognition | None = None) -> Learn:
    """Fits afresh as `fit` does. The workflow method's decisions need only its own layer."""

    def learn(operations: Sequence[Operation], procedure: Procedure) -> Callable[[Embeddings], Decision]:
        if config.method == "workflow":
            return partial(
                decide_whole,
                train_site(operations, procedure, earlier.workflow() if earlier and earlier.workflow else None),
            )
        if earlier:
            return partial(decide, extend_adapter(earlier, operations))
        fewer = AlfSurgConfig.from_dict(config.to_dict() | {"procedure": procedure.to_dict(), "operations": []})
        return partial(decide, train(fewer, operations))

    return learn


def estimate_scores(
    operations: Sequence[Operation],
    procedure: Procedure,
    learn: Learn,
    known: bool = False,
    progress: Progress = silent,
) -> dict[str, Any] | None:
    """Pooled scores on the left-out labels; None unless most phases can be both learnt and tested.

    A row that has a confidence may be a model's own guess, so it teaches but is never the truth.
    If `known`, every phase has been learnt elsewhere already.
    """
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
            judged, index = learn(rest, taught), np.array([*map(phases.index, taught.names), UNLABELLED])
            for judge in fold:
                decision = judged(judge.embeddings)
                truth = index[_truth(judge).indices_at(judge.embeddings.times, taught.names)]
                counts += confusion(truth, index[decision.choice], len(phases), np.diff(decision.edges))
            tested += len(fold)
        progress("Estimating the scores", done + 1, len(folds))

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
