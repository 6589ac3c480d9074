"""How well an adapter will do, judged on labelled recordings that its fitting did not see.

Labels mostly lie in the middle of phases, and errors at their edges. So a left-out recording is not scored against its
labels, but against whole timelines drawn from the posterior that holds those labels fixed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from alf_surg.core.arrays import Floats
from alf_surg.core.timeline import UNLABELED, Timeline
from alf_surg.metrics.frames import confusion, mean_defined, phase_scores, share_right
from alf_surg.model.decoding import decode
from alf_surg.model.fitting import fit_model, new_model
from alf_surg.model.modeling import AlfSurgForPhaseRecognition
from alf_surg.stages import Features, FitOptions, Operation

MAX_FOLDS, AMPLE = 5, 30
"""Labelled recordings are left out in groups: ever fewer as their number nears `AMPLE`, since half of many will do."""
DRAWS = 40
REACH = 1.645
"""Half of a range, in standard deviations."""
LEAST_SPREAD = 3.0
"""In points. Operations differ by more than a few that happen to agree would suggest."""
WHOLLY_LABELED = 0.8
"""A decoder that knows no order cannot fill in between labels, so they must cover this much."""


class _Shared(Features):
    """Fitted features of patches for all folds, which read each batch of frames once."""

    knows_phases = False

    def __init__(self, features: Features) -> None:
        super().__init__()
        self.features, self._read = features, dict[int, Tensor]()

    def forward(self, vectors: Tensor, patches: Tensor | None = None) -> Tensor:
        if (key := hash(vectors.cpu().numpy().tobytes())) not in self._read:
            self._read[key] = self.features(vectors, patches)
        return self._read[key]

    def __deepcopy__(self, memo: dict) -> "_Shared":
        return self


def estimate_scores(
    start: AlfSurgForPhaseRecognition,
    operations: Sequence[Operation],
    options: FitOptions = FitOptions(),
    features: Features | None = None,
) -> dict[str, Any] | None:
    """Ranges for a new operation's scores; None unless most phases can be both learnt and tested.

    A row that has a confidence may be a model's own guess, so it teaches but is never the truth. `features` that were
    fitted without labels need not be fitted again.
    """
    procedure, known = start.config.get_procedure(), bool(start.config.shots)
    quiet = FitOptions(options.embed_texts, options.seed, options.steps, check_labels=False)
    if features is not None and not features.knows_phases and start.config.patch_dim:
        features = _Shared(features)
    judges = [operation for operation in operations if _truth(operation).segments]
    count = min(len(judges), MAX_FOLDS, max(2, AMPLE // max(1, len(judges))))
    folds = [judges[first::count] for first in range(count)]
    scores, tested = [], set[str]()
    for done, fold in enumerate(folds):
        rest = [operation for operation in operations if not any(operation is judge for judge in fold)]
        shown = {segment.phase for operation in rest for segment in operation.labels}
        shown = set(procedure.names) if known and shown else shown
        fold = [judge for judge in fold if any(segment.phase in shown for segment in _truth(judge))]
        if fold and len(shown) > max(1, len(procedure.names) / 2):
            fresh = start
            if not known:
                fresh = new_model(start.config.unfitted(procedure=procedure.keep(shown).to_dict()), options.seed)
                if features is not None and not features.knows_phases:
                    fresh.features = features
            model = fit_model(fresh, rest, quiet)
            for judge in fold:
                if drawn := list(_scores(model, judge, procedure.names)):
                    scores.append(drawn)
                    tested |= {segment.phase for segment in _truth(judge)} & shown
        options.progress("Estimating the scores", done + 1, len(folds))

    if len(tested) <= max(1, len(procedure.names) / 2):
        return None
    accuracy, f1, *phase_f1 = (_range(column, len(scores)) for column in np.concatenate(scores).T)
    phase_f1 = [ends if name in tested else None for name, ends in zip(procedure.names, phase_f1, strict=True)]
    return {"accuracy": accuracy, "f1": f1, "phase_f1": phase_f1, "recordings": len(scores)}


def _scores(model: AlfSurgForPhaseRecognition, judge: Operation, phases: Sequence[str]) -> Iterator[Floats]:
    """Accuracy, F1 and each phase's F1 against each plausible truth. A clip or an excerpt gives none."""
    frames, labels, logits = judge.embeddings, _truth(judge), model.score(judge.embeddings)
    found, _ = decode(model, frames, logits, replace(labels, segments=()))
    _, draws = decode(model, frames, logits, labels)
    if draws is None:
        return
    told, guessed = labels.indices_at(draws.times, phases), found.indices_at(draws.times, phases)
    if not model.decoder.learns and np.average(told != UNLABELED, weights=draws.seconds) < WHOLLY_LABELED:
        return
    paths = draws.paths[np.linspace(0, len(draws.paths) - 1, DRAWS).astype(int)]
    truths = np.where(told == UNLABELED, np.array(list(map(phases.index, model.config.phases)))[paths], told)
    if np.median([len(np.unique(truth)) for truth in truths]) > max(1, len(phases) / 2):
        for truth in truths:
            f1 = phase_scores(counts := confusion(truth, guessed, len(phases), draws.seconds)).f1
            yield np.array([share_right(counts), mean_defined(f1), *f1])


def _range(scores: Floats, recordings: int) -> list[float] | None:
    if not len(scores := scores[~np.isnan(scores)]):
        return None
    reach = REACH * np.sqrt((scores.var() + LEAST_SPREAD**2) * (1 + 1 / recordings))
    return np.clip([scores.mean() - reach, scores.mean() + reach], 0, 100).round().tolist()


def _truth(operation: Operation) -> Timeline:
    return replace(operation.labels, segments=tuple(row for row in operation.labels if row.confidence is None))
