"""The default method: a ridge scorer and an HMM, self-trained on whole operations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch

from alf_surg.core.arrays import Floats
from alf_surg.core.features import FeatureSpec
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.stages import FitOptions, Method, Operation
from alf_surg.workflow.contradictions import contradicted
from alf_surg.workflow.decoder import HMMDecoder
from alf_surg.workflow.pace import for_steps, step_seconds
from alf_surg.workflow.restart import find_restart
from alf_surg.workflow.scorer import Moments, RidgeScorer, blend, drift_covariance, moments, ridge
from alf_surg.workflow.self_training import self_train
from alf_surg.workflow.site import Site
from alf_surg.workflow.training_set import TrainingSet
from alf_surg.workflow.words import Words

if TYPE_CHECKING:
    from alf_surg.embedding.embedder import Embedder
    from alf_surg.model.configuration import AlfSurgConfig
    from alf_surg.model.modeling import AlfSurgForPhaseRecognition

SHOTS_IN_FULL = 32
"""Of each phase, the shortest stretches are embedded at the full rate up to this. The coarse pass covers the rest."""
FRAMES_A_STEP = 16
MAX_FPS = 4


class WorkflowMethod(Method):
    backbone = DEFAULT_BACKBONE
    modules: ClassVar = {
        "features": {"type": "Words"},
        "scorer": {"type": "RidgeScorer"},
        "decoder": {"type": "HMMDecoder"},
    }
    learns_from_unlabeled = True

    def feature_spec(self, embedder: "Embedder") -> FeatureSpec:
        return embedder.backbone.patch_features

    def suited(
        self, config: "AlfSurgConfig", labels: Sequence[Timeline], durations: Sequence[float], fps: float | None = None
    ) -> "AlfSurgConfig":
        """Brief steps get more frames, a scorer that sees motion, and a decoder on their time scale."""
        if not (seconds := step_seconds(config.get_procedure(), labels, durations)):
            return config
        decoder = {"type": "HMMDecoder", "settings": for_steps(seconds).model_dump(mode="json")}
        modules = {"scorer": {"type": "MotionScorer"}, "decoder": decoder} | config.modules
        return config.unfitted(fps=fps or float(np.clip(round(FRAMES_A_STEP / seconds), 1, MAX_FPS)), modules=modules)

    def evidence(self, model: "AlfSurgForPhaseRecognition", patches: torch.Tensor) -> torch.Tensor | None:
        if not (isinstance(model.features, Words) and type(model.scorer) is RidgeScorer and model.config.patch_dim):
            return None
        return model.features.locate(patches, (model.scorer.weight - model.scorer.weight.mean(1, keepdim=True)).float())

    def labeled_times(self, config: "AlfSurgConfig", labels: Sequence[Timeline]) -> list[Floats]:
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
        if learn_features := getattr(model.features, "fit", None):
            learn_features([operation.embeddings for operation in operations], options.seed)
        scorer = model.scorer if isinstance(model.scorer, RidgeScorer) else RidgeScorer(model.config)
        usual = scorer is model.scorer
        decoder = model.decoder if usual and isinstance(model.decoder, HMMDecoder) else HMMDecoder(model.config)
        features = scorer.describe_all(model.chunks(one.embeddings, window=scorer.window) for one in operations)
        data, beliefs = fit_together(scorer, decoder, operations, features, options)
        if not usual:
            model.scorer.fit(torch.from_numpy(data.features + data.center), torch.from_numpy(data.memberships(beliefs)))
        if decoder is not model.decoder:
            model.fit_decoder(operations, options.progress)


def fit_together(
    scorer: RidgeScorer,
    decoder: HMMDecoder,
    operations: Sequence[Operation],
    features: Sequence[Floats],
    options: FitOptions = FitOptions(),
) -> tuple[TrainingSet, list[Floats]]:
    """Fit both, adding to what they knew. Returns the operations in cells, and the beliefs about each."""

    def trained(taught: Sequence[Operation]) -> tuple[TrainingSet, Site, list[Floats]]:
        data = TrainingSet.gather(taught, features, decoder.procedure, decoder.settings, decoder.fps, decoder.site)
        return data, *self_train(data, partial(_cross_fitted, data, scorer), options.progress)

    data, site, beliefs = trained(operations)
    if options.check_labels and (wrong := _checked(data, site, _cross_fitted(data, scorer, beliefs), options)):
        kept = [tuple(row for row in told if (told.video, row) not in wrong) for _, told in operations]
        data, site, beliefs = trained(
            [
                Operation(frames, replace(told, segments=rows))
                for (frames, told), rows in zip(operations, kept, strict=True)
            ]
        )
    scorer.keep(_moments(data, scorer, beliefs), data.center)
    decoder.keep(site)
    return data, beliefs


def _checked(data: TrainingSet, site: Site, scores: Sequence[Floats], options: FitOptions) -> set[tuple[str, Segment]]:
    """Tell of second operations or, failing those, of contradicted rows. Returns the rows, by their recordings."""
    if options.restarted:
        cells = ((one, find_restart(one.observed(own), site)) for one, own in zip(data.examples, scores, strict=True))
        if restarts := {one.timeline.video: cell * one.seconds for one, cell in cells if cell}:
            options.restarted(restarts)
            return set()
    wrong = list(contradicted(data, site, scores))
    for finding in wrong:
        options.contradicted(*finding)
    return {(video, row) for video, row, _ in wrong}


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
    if guessed := bool(beliefs) and (without is None or len(data.examples) > 1):
        length = max(1, round(data.settings.drift_seconds / np.median([one.seconds for one in data.examples])))
        own = own._replace(drift=drift_covariance(data.residues(beliefs, own.means, without), length))
    return blend(own, scorer.moments, data.earlier_share(guessed)) if scorer.fitted else own
