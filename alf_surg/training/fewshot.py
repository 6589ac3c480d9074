"""Fitting ALF-Surg to one site's shots."""

import copy
from collections.abc import Callable, Sequence

import torch
from accelerate import Accelerator
from torch import Tensor

from alf_surg.core.progress import Progress, silent
from alf_surg.data.episodes import sample_episode
from alf_surg.data.operations import Operation
from alf_surg.data.shots import Shots, gather_shots, plan_shots
from alf_surg.embedding.threads import on_one_core
from alf_surg.models.alf_surg.configuration import AlfSurgConfig
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition
from alf_surg.training.loop import Recipe, train
from alf_surg.training.site import train_site

RECIPE = Recipe(steps=150, learning_rate=1e-4)
SHOTS_AT_ONCE = 64

EmbedTexts = Callable[[list[str]], Tensor]


def train_adapter(
    config: AlfSurgConfig,
    operations: Sequence[Operation],
    embed_texts: EmbedTexts,
    *,
    seed: int = 0,
    recipe: Recipe = RECIPE,
    shot_limit: int | None = None,
    accelerator: Accelerator | None = None,
    progress: Progress = silent,
) -> AlfSurgForPhaseRecognition:
    """Fit an adapter on embedded operations, which must show each of the config's phases."""
    shots = _shots(config, operations, shot_limit)
    model = new_adapter(config, embed_texts, seed)
    generator = torch.Generator().manual_seed(seed + (accelerator.process_index if accelerator else 0))
    with on_one_core():
        train(model, lambda _: sample_episode(shots, generator), recipe, accelerator=accelerator, progress=progress)
    add_shots(model, shots)
    if model.workflow:
        model.workflow.keep(train_site(operations, config.get_procedure(), progress=progress))
    return model


def extend_adapter(
    model: AlfSurgForPhaseRecognition,
    operations: Sequence[Operation],
    *,
    shot_limit: int | None = None,
    progress: Progress = silent,
) -> AlfSurgForPhaseRecognition:
    """A copy of an adapter with another site's shots added. Its weights stay, since its sums were made with them."""
    model = copy.deepcopy(model)
    add_shots(model, _shots(model.config, operations, shot_limit))
    if model.workflow:
        model.workflow.keep(train_site(operations, model.config.get_procedure(), model.workflow(), progress))
    return model


def new_adapter(config: AlfSurgConfig, embed_texts: EmbedTexts, seed: int) -> AlfSurgForPhaseRecognition:
    """An untrained adapter that holds its procedure's texts."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = AlfSurgForPhaseRecognition(config)
    if config.has_text:
        phases = config.get_procedure().phases
        texts = embed_texts([phase.text for phase in phases] + [atom for phase in phases for atom in phase.actions])
        model.set_texts(texts[: len(phases)], texts[len(phases) :])
    return model


@on_one_core()
@torch.no_grad()
def add_shots(model: AlfSurgForPhaseRecognition, shots: Shots) -> None:
    """Add shots to the sums that the model builds its prototypes from."""
    for frames, mask in zip(shots.frames.split(SHOTS_AT_ONCE, 1), shots.mask.split(SHOTS_AT_ONCE, 1), strict=True):
        model.support.add(model.summarise(frames.to(model.device), mask.to(model.device)))
    before = model.config.operations or [0] * len(shots.operations)
    model.config.operations = [old + new for old, new in zip(before, shots.operations, strict=True)]
    model.config.shots = model.support().shots.int().tolist()


def _shots(config: AlfSurgConfig, operations: Sequence[Operation], limit: int | None) -> Shots:
    planned = plan_shots((op.labels for op in operations), config.phases, config.fps, config.chunk_frames, limit)
    return gather_shots(operations, planned, config.chunk_frames)
