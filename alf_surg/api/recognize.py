"""One recording to its timeline."""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial

from alf_surg.api.adapter import Adapter, AnyBackbone, embedder_for, load_adapter
from alf_surg.api.inputs import Footage, InMemory, embed, open_footage, persons_labels
from alf_surg.api.results import StudyWriter
from alf_surg.core.errors import AlfSurgError, FileError, warn
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import NOT_SURGERY, Timeline, clock, sample_times
from alf_surg.embedding.embedder import Embedder
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import Labels
from alf_surg.labels.stamps import UNFAMILIAR
from alf_surg.model.decoding import explained, second_start
from alf_surg.model.modeling import AlfSurgForPhaseRecognition
from alf_surg.model.sampling import Decoded, refine
from alf_surg.study.pages import write_pages


def recognize(
    model: Adapter,
    video: Footage,
    labels: "Labels | None" = None,
    *,
    online: bool = False,
    out: str | os.PathLike[str] | None = None,
    backbone: AnyBackbone | None = None,
    dense: bool = False,
    export: Sequence[str] = (),
    pictures: bool = False,
    overwrite: bool = False,
    label_options: LabelOptions | None = None,
    progress: Progress = silent,
) -> Timeline:
    """The timeline of one recording.

    Args:
        model: An adapter, its folder or its Hub id.
        video: A video file, a folder of frames, a `Recording`, or what `read_frames` yields.
        labels: A person's labels, in any form that `fit` takes. They are held fixed, and the rest decoded around them.
        online: Decide each moment from its past alone.
        out: A study to write `<video>.csv` and the reports to. Its labels are held too, and `labels` join them.
        backbone: The adapter's backbone, if it is already loaded or lies somewhere new.
        dense: Embed every sampled frame, and not only a coarse pass and the frames around changes of phase.
        export: More formats to write to `out`: `vtt`, `elan`, `label-studio`.
        pictures: Show frames in the report.
        overwrite: Start afresh: take this recording's labels in `out` away, and replace a namesake's result.
        label_options: What the label file leaves open.
    """
    adapter = load_adapter(model)
    embedder = cache(partial(embedder_for, adapter, backbone))
    recording = only_recording(video, embedder)
    procedure = adapter.config.get_procedure()
    fixed = persons_labels(labels, recording, procedure, label_options)
    if out is not None:
        results = StudyWriter(
            out, export, pictures=pictures and not isinstance(recording, InMemory), overwrite=overwrite
        )
        embedder()  # an adapter that cannot run leaves the study as it was
        results.admit([recording], procedure, fixed, None)
        fixed = results.claim(recording).labels_for(procedure)
    *_, timeline = decode_recording(
        adapter, embedder(), recording, fixed, online=online, dense=dense, progress=progress
    )
    if out is not None:
        results.write(timeline, recording, adapter, embedder())
        write_pages(results.study)
    if timeline.unfamiliar:
        warn(f"{recording.name}: {UNFAMILIAR}")
    return timeline


def only_recording(video: Footage, embedder: Callable[[], Embedder]) -> Recording:
    if len(recordings := open_footage(video, embedder)) != 1:
        name = video if isinstance(video, str | os.PathLike) else "The video"
        raise AlfSurgError(f"{name}: holds {len(recordings)} recordings, where one is needed. `predict` takes many.")
    return recordings[0]


def decode_recording(
    model: AlfSurgForPhaseRecognition,
    embedder: Embedder,
    recording: Recording,
    labels: Timeline,
    *,
    online: bool = False,
    dense: bool = False,
    progress: Progress = silent,
) -> Decoded:
    """The frames that the model needed, their scores, and its timeline."""
    at = partial(embed, embedder, recording, progress=progress)
    if online or dense or isinstance(recording, InMemory):
        frames = at(sample_times(recording.duration, model.config.fps))
        timeline = model.decode(frames, labels, online=online, scores=(scores := model.score(frames, online=online)))
    else:
        frames, scores, timeline = refine(model, recording.duration, at, labels, embedder.survey(recording).key_frames)
    restart = None if timeline.unfamiliar else second_start(model, frames, scores, labels)
    if restart is not None and not any(row.start - 60 <= restart <= row.end + 60 for row in labels):
        raise FileError(
            f"{recording.name}: holds two operations, of which the second starts at about {clock(restart)}. "
            f"Cut the file there, or label one of them '{NOT_SURGERY}'. If it is one, label the phase at that time."
        )
    return Decoded(frames, scores, explained(model, frames, timeline))
