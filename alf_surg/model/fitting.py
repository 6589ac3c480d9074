"""Fitting an adapter on embedded operations, by whichever method its config names."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

import torch

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import UNLABELED, Segment, clock
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.threads import on_one_core
from alf_surg.model.configuration import AlfSurgConfig
from alf_surg.model.exclusion import (
    after_any_break,
    excluded_time,
    in_two,
    is_excluded,
    surgery_alone,
    surgical_time,
    taught_reasons,
)
from alf_surg.model.modeling import AlfSurgForPhaseRecognition
from alf_surg.stages import FitOptions, Operation
from alf_surg.video.exclusions import is_endoscopic


def completed_config(config: AlfSurgConfig, procedure: Procedure, embedder: Embedder) -> AlfSurgConfig:
    return config.unfitted(
        procedure=procedure.to_dict(),
        feature_spec=asdict(embedder.features),
        dim=embedder.dim,
        patch_dim=embedder.backbone.patch_dim if embedder.features.patches else 0,
        has_text=config.has_text and embedder.has_text,
    )


def new_model(config: AlfSurgConfig, seed: int = 0) -> AlfSurgForPhaseRecognition:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return AlfSurgForPhaseRecognition(config)


@on_one_core()
def fit_model(
    start: AlfSurgForPhaseRecognition, operations: Sequence[Operation], options: FitOptions = FitOptions()
) -> AlfSurgForPhaseRecognition:
    """A fitted copy of a new model, or a copy of a fitted one that has learnt these operations too."""
    model = copy.deepcopy(start)
    config = model.config
    config.ignored_exclusions = sorted({*config.ignored_exclusions, *taught_reasons(operations, config.phases)})
    sketched = ((frames.times, frames.sketches) for frames, _ in operations if frames.sketches is not None)
    config.endoscopic |= is_endoscopic(sketched)
    options = replace(options, contradicted=partial(_on_own_clock, options.contradicted, operations, config))
    operations = [surgery_alone(operation, config.ignored_exclusions) for operation in operations]
    operations = [operation for operation in operations if len(operation.embeddings)]

    shots, recordings = config.shots or [0] * len(config.phases), config.operations or [0] * len(config.phases)
    for operation in operations:
        for index in set(operation.frame_labels(config.phases).tolist()) - {UNLABELED}:
            lengths = [len(row.times(config.fps)) for row in operation.labels if row.phase == config.phases[index]]
            shots[index] += sum(max(1, round(length / config.chunk_frames)) for length in lengths)
            recordings[index] += 1
    if unseen := [phase for phase, count in zip(config.phases, shots, strict=True) if not count]:
        raise AlfSurgError(f"The labels of {', '.join(unseen)} lie only in damage, or in time that is not surgery.")
    config.shots, config.operations = shots, recordings
    config.get_method().fit(model, operations, options)
    return model.eval()


def fit_apart(
    start: AlfSurgForPhaseRecognition, operations: Sequence[Operation], options: FitOptions = FitOptions()
) -> tuple[AlfSurgForPhaseRecognition, list[Operation]]:
    """`fit_model`, and the operations that it learnt from. A recording that turns out to hold two is taken as two."""
    restarts, apart = dict[str, float](), []
    model = fit_model(start, operations, replace(options, restarted=restarts.update))
    for frames, labels in operations:
        if labels.video not in restarts:
            apart.append(Operation(frames, labels))
            continue
        excluded = excluded_time(frames, replace(labels, segments=()), model.config.ignored_exclusions)
        times = frames.times[~is_excluded(frames.times, excluded)]
        at = after_any_break(times, int(surgical_time(times, excluded).searchsorted(restarts[labels.video])), excluded)
        warn(f"{labels.video}: a second operation starts at about {clock(at)}, so the fit takes it as two recordings.")
        apart += in_two(Operation(frames, labels), at)
    return fit_model(start, apart, options) if restarts else model, apart


def _on_own_clock(
    tell: Callable[[str, Segment, str], None],
    operations: Sequence[Operation],
    config: AlfSurgConfig,
    video: str,
    row: Segment,
    seems: str,
) -> None:
    """A method's clock stands still while there is no surgery. The user knows a row by the recording's."""
    for frames, labels in (one for one in operations if one.labels.video == video):
        for own in (own for own in labels if own.phase == row.phase):
            alone = Operation(frames, replace(labels, segments=(own,)))
            if surgery_alone(alone, config.ignored_exclusions).labels.segments == (row,):
                tell(video, own, seems)
