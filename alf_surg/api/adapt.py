"""`fit --adapt`: train the backbone on what a first fit believes, then fit again on its new features."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from alf_surg.api.inputs import InMemory, Labeled
from alf_surg.backbones.backbone import weights_hash
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.timeline import Timeline
from alf_surg.embedding.embedder import Embedder
from alf_surg.model.exclusion import is_excluded
from alf_surg.model.fitting import fit_model
from alf_surg.model.modeling import AlfSurgForPhaseRecognition
from alf_surg.stages import FitOptions, Operation, Statistics
from alf_surg.training.adaptation import Adaptation, Beliefs, adapting


def check_adaptable(start: AlfSurgForPhaseRecognition, labeled: Labeled, embedder: Embedder) -> None:
    if start.config.shots:
        raise AlfSurgError("--adapt changes the features, which an adapter to start from depends on. Give only one.")
    if not embedder.backbone.patch_dim:
        raise AlfSurgError(f"{embedder.pin.id}: --adapt needs a SigLIP, CLIP, DINOv2 or ViT backbone.")
    if any(isinstance(recording, InMemory) for recording in labeled.recordings):
        raise AlfSurgError("Adapting reads the pictures again, so it needs files or folders and not frames.")


def adapted(
    start: AlfSurgForPhaseRecognition,
    frozen: AlfSurgForPhaseRecognition,
    labeled: Labeled,
    operations: Sequence[Operation],
    embedder: Embedder,
    options: FitOptions,
    settings: Adaptation | bool,
) -> AlfSurgForPhaseRecognition:
    """`start`, fitted as `frozen` was on the same frames, and holding the weights that were changed."""
    settings = settings if isinstance(settings, Adaptation) else Adaptation()
    beliefs = list(_beliefs(frozen, labeled, operations))
    with adapting(embedder, beliefs, settings, options.seed, options.accelerator, options.progress) as weights:
        embedder = embedder.using(replace(embedder.features, tuned=weights_hash(weights)), weights)
        seen = {labels.video: frames.times for frames, labels in operations}
        times = [seen.get(recording.name, np.empty(0)) for recording in labeled.recordings]
        start = copy.deepcopy(start)
        start.config.feature_spec = asdict(embedder.features)
        embedded = labeled.embed(embedder, times, options.accelerator, options.progress)
        tuned = {labels.video: frames for frames, labels in embedded}
        model = fit_model(start, [Operation(tuned[labels.video], labels) for _, labels in operations], options)
    model.backbone_weights = Statistics({name: [*weight.shape] for name, weight in weights.items()}, bits=16)
    model.backbone_weights.keep(**weights)
    return model


def _beliefs(model: AlfSurgForPhaseRecognition, labeled: Labeled, operations: Sequence[Operation]) -> Iterator[Beliefs]:
    recordings = {recording.name: recording for recording in labeled.recordings}
    for frames, labels in operations:
        timeline = model.decode(frames, _borne_out(labels, model.decode(frames, replace(labels, segments=()))))
        if timeline.times is not None and timeline.probabilities is not None:
            surgery = ~is_excluded(timeline.times, timeline.excluded)
            yield Beliefs(recordings[labels.video], timeline.times[surgery], timeline.probabilities[surgery])


def _borne_out(labels: Timeline, found: Timeline) -> Timeline:
    """Without the rows that the fit has overruled. The backbone would learn a wrong row by heart."""
    rows = (row for row in labels if (found.indices_at(row.times(1), [row.phase]) == 0).any())
    return replace(labels, segments=tuple(rows))
