"""One recording to its timeline."""

import os
from collections.abc import Sequence
from functools import partial

from alf_surg.api.adapter import Adapter, AnyBackbone, embedder_for, load_adapter
from alf_surg.api.results import ResultFolder
from alf_surg.core.errors import warn
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline, sample_times
from alf_surg.embedding.embedder import Embedder
from alf_surg.inference.recognise import decide, recognise, to_timeline
from alf_surg.inference.refine import refine
from alf_surg.labels.copies import UNFAMILIAR
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition
from alf_surg.video.find import Video, find_recording


def recognize(
    model: Adapter,
    video: Video,
    *,
    online: bool = False,
    out: str | os.PathLike[str] | None = None,
    backbone: AnyBackbone | None = None,
    dense: bool = False,
    export: Sequence[str] = (),
    pictures: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Timeline:
    """The timeline of one recording.

    Args:
        model: An adapter, its folder or its Hub id.
        video: A video file, a folder of frames, or a `Recording`.
        online: Decide each moment from its past alone.
        out: A folder to write `<video>.csv` and the report to.
        backbone: The adapter's backbone, if it is already loaded or lies somewhere new.
        dense: Embed every sampled frame, and not only a coarse pass and the frames around changes of phase.
        export: More formats to write to `out`: `vtt`, `elan`, `label-studio`.
        pictures: Show frames in the report.
        overwrite: Replace a result in `out` that was edited, or is another recording's.
    """
    adapter, recording = load_adapter(model), find_recording(video)
    results = None if out is None else ResultFolder(out, export, pictures=pictures, overwrite=overwrite)
    if results:
        results.claim(recording)
    timeline = _timeline(adapter, embedder_for(adapter, backbone), recording, online, dense, progress)
    if results:
        results.write(timeline, recording, adapter.config.summary)
    if timeline.unfamiliar:
        warn(f"{recording.name}: {UNFAMILIAR}")
    return timeline


def _timeline(
    model: AlfSurgForPhaseRecognition,
    embedder: Embedder,
    recording: Recording,
    online: bool,
    dense: bool,
    progress: Progress,
) -> Timeline:
    fps = model.config.fps
    if online or dense or model.config.method == "paper":
        embeddings = embedder.embed(recording, sample_times(recording.duration, fps), progress)
        return recognise(model, embeddings, recording.name, online=online)
    embed = partial(embedder.embed, recording, progress=progress)
    return to_timeline(model, *refine(recording.duration, fps, embed, partial(decide, model)), recording.name)
