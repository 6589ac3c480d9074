"""A site adapter from a few labelled stretches."""

import os

from accelerate import Accelerator

from alf_surg.api.adapter import Adapter, AnyBackbone, as_embedder
from alf_surg.api.teaching import Labels, read_lesson, taught_procedure
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import sample_times
from alf_surg.data.operations import Operation
from alf_surg.labels.options import LabelOptions
from alf_surg.models.alf_surg.configuration import AlfSurgConfig
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition
from alf_surg.training.fewshot import train_adapter
from alf_surg.video.find import Videos

SHOT_LIMIT = 32
"""Shots a phase that the workflow method embeds at the full rate. Its coarse pass learns from all labelled time."""


def fit(
    videos: Videos,
    labels: Labels | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    procedure: Procedure | str | os.PathLike[str] | None = None,
    backbone: AnyBackbone | None = None,
    method: str | None = None,
    fps: float | None = None,
    seed: int = 0,
    site: str = "",
    start_from: Adapter | None = None,
    dense: bool = False,
    label_options: LabelOptions | None = None,
    overwrite: bool = False,
    accelerator: Accelerator | None = None,
    progress: Progress = silent,
) -> AlfSurgForPhaseRecognition:
    """Teach a frozen backbone one site's phases."""
    method, fps = method or "workflow", fps or 1.0
    lesson = read_lesson(videos, labels or videos, procedure and Procedure.load(procedure), label_options)
    taught = taught_procedure(lesson, labels)
    embedder = as_embedder(backbone or DEFAULT_BACKBONE)
    pin = embedder.pin
    config = AlfSurgConfig(
        procedure=taught.to_dict(),
        site=site,
        method=method,
        fps=float(fps),
        backbone_id=pin.id,
        backbone_revision=pin.revision,
        backbone_license=pin.license,
        dim=embedder.dim,
        has_text=embedder.has_text,
    )
    operations = [
        Operation(embedder.embed(r, sample_times(r.duration, fps), progress), t)
        for r, t in zip(lesson.recordings, lesson.labels)
    ]
    model = train_adapter(config, operations, embedder.embed_texts, seed=seed, progress=progress)
    if out:
        model.save_pretrained(out)
    return model
