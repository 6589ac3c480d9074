"""What to label next."""

import os
from functools import cache

from alf_surg.api.adapter import AnyBackbone
from alf_surg.api.fit import completed_config, embedder_of, times_to_fit
from alf_surg.api.inputs import Footage, Labeled, bind_labels, open_footage
from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import Timeline
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import Labels
from alf_surg.model.configuration import AlfSurgConfig
from alf_surg.model.exclusion import excluded_time, is_excluded, taught_reasons
from alf_surg.model.fitting import fit_model, new_model
from alf_surg.stages import FitOptions
from alf_surg.video.frames import check_fps
from alf_surg.workflow.active_learning import stretches_to_label


def suggest(
    videos: Footage,
    labels: "Labels | None" = None,
    *,
    procedure: Procedure | str | os.PathLike[str] | None = None,
    backbone: AnyBackbone = DEFAULT_BACKBONE,
    count: int = 14,
    seconds: float | None = None,
    fps: float = 1.0,
    label_options: LabelOptions | None = None,
    progress: Progress = silent,
) -> list[Timeline]:
    """`count` unlabelled stretches of about `seconds` each (by default one shot), as timelines.

    Each has the phase that the labels so far suggest, with a confidence. Until two phases have a label, the
    stretches are a spread of distinct ones, and their phase is empty.
    """
    check_fps(fps)
    if count < 1 or not (seconds is None or 0 < seconds < float("inf")):
        raise AlfSurgError("--count and --seconds must be above 0.")
    given = None if procedure is None else Procedure.load(procedure)
    config = AlfSurgConfig(fps=float(fps))
    embedder = cache(lambda: embedder_of(config, backbone))
    recordings = open_footage(videos, embedder)
    if labels is None:
        labeled = Labeled(recordings, [Timeline(one.name, ()) for one in recordings], Procedure.from_names(["none"]))
    else:
        labeled = bind_labels(recordings, labels, given, label_options)
    taught = labeled.procedure.keep(labeled.shown or labeled.procedure.names)
    model = new_model(completed_config(config, taught, embedder()))
    operations = labeled.embed(embedder(), times_to_fit(model, labeled), progress=progress)

    results = None
    if len(labeled.shown) > 1:
        model = fit_model(model, operations, FitOptions(progress=progress))
        results = [model.decode(*operation) for operation in operations]
        if missing := [name for name in labeled.procedure.names if name not in labeled.shown]:
            warn(f"Also find one stretch each of: {', '.join(missing)}. A phase with no example cannot be suggested.")
    ignored = taught_reasons(operations, taught.names)
    usable = [~is_excluded(frames.times, excluded_time(frames, own, ignored)) for frames, own in operations]
    if not any(flags.any() for flags in usable):
        raise AlfSurgError("The recordings show nothing but blank frames, or other time that is not surgery.")
    found = stretches_to_label(operations, usable, taught.names, results, count, seconds or config.chunk_frames / fps)
    if (total := sum(len(timeline.segments) for timeline in found)) < count:
        warn(f"Only {total} stretches are left to suggest.")
    return found
