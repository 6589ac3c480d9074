"""Fitting ALF-Surg to one site's shots."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch

from alf_surg.core.arrays import Floats
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import TEXT_BACKBONE
from alf_surg.core.timeline import Timeline
from alf_surg.paper.scorer import AtomicScorer
from alf_surg.paper.shots import Shots, gather_shots, plan_chunks, sample_episode
from alf_surg.stages import FitOptions, Method, Operation
from alf_surg.training.loop import Recipe, train

if TYPE_CHECKING:
    from alf_surg.model.configuration import AlfSurgConfig
    from alf_surg.model.modeling import AlfSurgForPhaseRecognition

RECIPE = Recipe(steps=150, learning_rate=1e-4)
SHOTS_AT_ONCE = 64


class PaperMethod(Method):
    backbone = TEXT_BACKBONE
    modules: ClassVar = {
        "features": {"type": "Features"},
        "scorer": {"type": "AtomicScorer"},
        "decoder": {"type": "Decoder"},
    }

    def labelled_times(self, config: "AlfSurgConfig", labels: Sequence[Timeline]) -> list[Floats]:
        return [np.concatenate([[], *(row.times(config.fps) for row in timeline)]) for timeline in labels]

    def fit(self, model: "AlfSurgForPhaseRecognition", operations: Sequence[Operation], options: FitOptions) -> None:
        """A fitted scorer only takes the new shots in. Its weights stay, since its sums were made with them."""
        config, scorer = model.config, model.scorer
        if not isinstance(scorer, AtomicScorer):
            raise AlfSurgError(f"The paper's method fits an AtomicScorer, not a {type(scorer).__name__}.")
        planned = plan_chunks((one.labels for one in operations), config.phases, config.fps, config.chunk_frames)
        shots = gather_shots(operations, planned, config.chunk_frames)
        if not scorer.fitted:
            _train(scorer, shots, options)
        with torch.no_grad():
            for frames, mask in zip(*(part.split(SHOTS_AT_ONCE, 1) for part in shots), strict=True):
                scorer.support.add(scorer.summarize(frames, mask.to(model.device)))
        model.fit_decoder(operations, options.progress)


def _train(scorer: AtomicScorer, shots: Shots, options: FitOptions) -> None:
    if scorer.texts and options.embed_texts:
        phases = scorer.config.get_procedure().phases
        texts = options.embed_texts([phase.text for phase in phases] + [atom for own in scorer.texts for atom in own])
        scorer.set_texts(texts[: len(phases)], texts[len(phases) :])
    recipe, accelerator = RECIPE if options.steps is None else replace(RECIPE, steps=options.steps), options.accelerator
    generator = torch.Generator().manual_seed(options.seed + (accelerator.process_index if accelerator else 0))
    train(
        scorer, lambda _: sample_episode(shots, generator), recipe, accelerator=accelerator, progress=options.progress
    )
