"""The default method: a ridge scorer and an HMM, self-trained on whole operations."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch

from alf_surg.core.arrays import Floats
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import Timeline
from alf_surg.stages import FitOptions, Method, Operation
from alf_surg.workflow.decoder import HMMDecoder
from alf_surg.workflow.scorer import Moments, RidgeScorer, blend, moments, ridge
from alf_surg.workflow.self_training import self_train
from alf_surg.workflow.training_set import TrainingSet

if TYPE_CHECKING:
    from alf_surg.model.configuration import AlfSurgConfig
    from alf_surg.model.modeling import AlfSurgForPhaseRecognition

SHOTS_IN_FULL = 32
"""Of each phase, the shortest stretches are embedded at the full rate up to this. The coarse pass covers the rest."""


class WorkflowMethod(Method):
    backbone = DEFAULT_BACKBONE
    modules: ClassVar = {
        "features": {"type": "Features"},
        "scorer": {"type": "RidgeScorer"},
        "decoder": {"type": "HMMDecoder"},
    }
    learns_from_unlabelled = True

    def labelled_times(self, config: "AlfSurgConfig", labels: Sequence[Timeline]) -> list[Floats]:
        left = dict.fromkeys(config.phases, SHOTS_IN_FULL * config.chunk_frames)
        wanted: list[list[float]] = [[] for _ in labels]
        rows = ((index, row) for index, timeline in enumerate(labels) for row in timeline if row.phase in left)
        for index, row in sorted(rows, key=lambda pair: pair[1].duration):
            times = row.times(config.fps)[: left[row.phase]]
            wanted[index].extend(times)
            left[row.phase] -= len(times)
        return list(map(np.array, wanted))

    def fit(self, model: "AlfSurgForPhaseRecognition", operations: Sequence[Operation], options: FitOptions) -> None:
        """Stages of the user's own learn from what a ridge and an HMM have found."""
        scorer = model.scorer if isinstance(model.scorer, RidgeScorer) else RidgeScorer(model.config)
        usual = scorer is model.scorer
        decoder = model.decoder if usual and isinstance(model.decoder, HMMDecoder) else HMMDecoder(model.config)
        features = [model.extract(operation.embeddings).float().cpu().numpy() for operation in operations]
        data, beliefs = fit_together(scorer, decoder, operations, features, options.progress)
        if not usual:
            model.scorer.fit(torch.from_numpy(data.features + data.center), torch.from_numpy(data.memberships(beliefs)))
        if decoder is not model.decoder:
            model.fit_decoder(operations, options.progress)


def fit_together(
    scorer: RidgeScorer,
    decoder: HMMDecoder,
    operations: Sequence[Operation],
    features: Sequence[Floats],
    progress: Progress = silent,
) -> tuple[TrainingSet, list[Floats]]:
    """Fit both, adding to what they knew. Returns the operations in cells, and the beliefs about each."""
    data = TrainingSet.gather(operations, features, decoder.procedure, decoder.settings, decoder.site)
    site, beliefs = self_train(data, partial(_cross_fitted, data, scorer), progress)
    scorer.keep(_moments(data, scorer, beliefs), data.center)
    decoder.keep(site)
    return data, beliefs


def _cross_fitted(data: TrainingSet, scorer: RidgeScorer, beliefs: Sequence[Floats]) -> list[Floats]:
    """Each recording's scores from a ridge fitted on the others. One that had seen it would repeat its mistakes."""
    folds = min(data.settings.training.folds, len(data.examples))
    ridges = [ridge(_moments(data, scorer, beliefs, fold), scorer.settings) for fold in range(folds)]
    return [
        ((example.features - data.center) @ weight + bias).astype(float)
        for index, example in enumerate(data.examples)
        for weight, bias in [ridges[index % folds]]
    ]


def _moments(data: TrainingSet, scorer: RidgeScorer, beliefs: Sequence[Floats], without: int | None = None) -> Moments:
    own = moments(data.features, data.memberships(beliefs, without))
    guessed = bool(beliefs) and (without is None or len(data.examples) > 1)
    return blend(own, scorer.moments, data.earlier_share(guessed)) if scorer.fitted else own
