"""Fitting ALF-Surg to one site's shots."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from alf_surg.core.arrays import Floats
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import TEXT_BACKBONE
from alf_surg.core.timeline import Timeline
from alf_surg.functional.vectors import unit
from alf_surg.nn.fusion import Scale
from alf_surg.paper.episodes import Shots, gather_shots, sample_episode, split_folds
from alf_surg.paper.scorer import AtomicScorer
from alf_surg.paper.whitening import Whitening
from alf_surg.stages import Features, FitOptions, Method, Operation, PhaseRecognitionOutput
from alf_surg.training.loop import Batch, Recipe, train

if TYPE_CHECKING:
    from alf_surg.model.configuration import AlfSurgConfig
    from alf_surg.model.modeling import AlfSurgForPhaseRecognition

AT_ONCE = 64
"""Shots of each phase."""


class PaperMethod(Method):
    backbone = TEXT_BACKBONE
    modules: ClassVar = {
        "features": {"type": "Whitening"},
        "scorer": {"type": "AtomicScorer"},
        "decoder": {"type": "Decoder"},
    }

    def labeled_times(self, config: "AlfSurgConfig", labels: Sequence[Timeline]) -> list[Floats]:
        return [np.concatenate([[], *(row.times(config.fps) for row in timeline)]) for timeline in labels]

    def fit(self, model: "AlfSurgForPhaseRecognition", operations: Sequence[Operation], options: FitOptions) -> None:
        """A fitted scorer only takes the new shots in. Its weights stay, since its sums were made with them."""
        config, scorer = model.config, model.scorer
        if not isinstance(scorer, AtomicScorer):
            raise AlfSurgError(f"The paper's method fits an AtomicScorer, not a {type(scorer).__name__}.")
        shots = gather_shots(operations, config.phases, config.fps, config.chunk_frames)
        if not scorer.fitted:
            _set_texts(scorer, options, centered=isinstance(model.features, Whitening))
            _train(model.features, scorer, shots.at_most(scorer.settings.training_shots), options)
        with torch.no_grad():
            for frames, mask in zip(shots.frames.split(AT_ONCE, 1), shots.mask.split(AT_ONCE, 1), strict=True):
                scorer.support.add(scorer.summarize(model.features(frames.to(model.device)), mask.to(model.device)))
        model.fit_decoder(operations, options.progress)


class _InTraining(nn.Module):
    """The video-text loss has a learnt temperature, which no prediction needs."""

    def __init__(self, scorer: AtomicScorer) -> None:
        super().__init__()
        self.scorer, self.text_scale = scorer, Scale().to(scorer.atom_texts)

    def forward(self, **episode: Tensor) -> PhaseRecognitionOutput:
        return self.scorer(**episode, text_scale=self.text_scale())


def _set_texts(scorer: AtomicScorer, options: FitOptions, centered: bool) -> None:
    """Texts are centred if the frames are, or their cosines would mean nothing."""
    if scorer.texts and options.embed_texts:
        phases = scorer.config.get_procedure().phases
        texts = options.embed_texts([phase.text for phase in phases] + [atom for own in scorer.texts for atom in own])
        scorer.set_texts(*(unit(part - centered * part.mean(0)) for part in texts.tensor_split([len(phases)])))
        if scorer.fusion.presence:
            scorer.fusion.presence.start_from(scorer.atom_texts[scorer.atom_mask])


def _train(features: Features, scorer: AtomicScorer, shots: Shots, options: FitOptions) -> None:
    """Queries are new to their episode's whitening. One that had seen them would leave the gates no error to learn."""

    @torch.no_grad()
    def fit_features(frames: Tensor, known: Tensor) -> Tensor:
        if isinstance(features, Whitening):
            features.learn(frames, known)
        return features(frames.to(scorer.atom_texts)).cpu()

    folds = [fold._replace(frames=fit_features(fold.frames, fold.support)) for fold in split_folds(shots)]
    fit_features(shots.frames, shots.mask)
    settings, accelerator = scorer.settings, options.accelerator
    generator = torch.Generator().manual_seed(options.seed + (accelerator.process_index if accelerator else 0))

    def episode(number: int) -> Batch:
        return sample_episode(folds[number % len(folds)], generator)

    steps = settings.steps if options.steps is None else options.steps
    recipe = Recipe(steps, settings.learning_rate, floor=0.1, rate_factors=settings.rate_factors)
    train(_InTraining(scorer), episode, recipe, accelerator=accelerator, progress=options.progress)
