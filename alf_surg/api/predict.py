"""Many recordings to a study."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from accelerate.utils import gather_object

from alf_surg.api.adapter import Adapter, AnyBackbone, embedder_for, load_adapter
from alf_surg.api.recognize import recognize
from alf_surg.api.results import StudyWriter
from alf_surg.core.errors import AlfSurgError, FileError, warn
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.embedding.sharing import join_processes, my_share, process_place
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import Labels
from alf_surg.study.pages import write_pages
from alf_surg.study.study import Study, is_study
from alf_surg.video.copies import originals
from alf_surg.video.find import Videos, find_recordings


class Predicted(NamedTuple):
    timelines: list[Timeline]
    """As the CSVs have them, and without what is known of each frame, so that memory stays small."""
    failures: list[AlfSurgError]


def predict(
    adapter: Adapter,
    videos: Videos,
    out: str | os.PathLike[str],
    *,
    labels: "Labels | None" = None,
    label_options: LabelOptions | None = None,
    online: bool = False,
    backbone: AnyBackbone | None = None,
    dense: bool = False,
    export: Sequence[str] = (),
    pictures: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Predicted:
    """Recognize each recording into the study `out`, around a person's labels. One bad file does not stop the others.

    `labels` join those that the study already has. The other options are `recognize`'s. Under `accelerate launch` the
    processes share the recordings, and each returns the results of all.
    """
    results = StudyWriter(out, export, pictures=pictures, overwrite=overwrite)
    model, unreadable = load_adapter(adapter), list[AlfSurgError]()
    recordings = find_recordings(videos, on_error=unreadable.append)
    if not recordings and not is_study(out):
        return Predicted([], unreadable)
    embedder, procedure, study = embedder_for(model, backbone), model.config.get_procedure(), results.study
    joined, is_first = join_processes(), process_place()[0] == 0
    if is_first:
        results.note_unreadable(unreadable)
        results.admit(recordings, procedure, labels, label_options)
    if joined:
        gather_object([])  # the others wait for that
    recordings = list({case.id: case.recording for case in study.add(recordings) if case.recording}.values())

    outcomes: list[Timeline | AlfSurgError] = []
    mine = my_share(recordings)
    total, done = sum(recording.duration for recording in mine), 0.0
    try:
        for recording in mine:
            progress("All recordings", done, total)
            try:
                fixed = results.claim(recording).labels_for(procedure)
                timeline = recognize(
                    model, recording, fixed, online=online, backbone=embedder, dense=dense, progress=progress
                )
                outcomes.append(results.write(timeline, recording, model, embedder).timeline)
            except FileError as error:
                results.fail(recording, error)
                outcomes.append(error)
            done += recording.duration
        progress("All recordings", total, total)
    finally:
        write_pages(study)

    outcomes = gather_object(outcomes) if joined else outcomes
    by_name = {outcome.video: outcome for outcome in outcomes if isinstance(outcome, Timeline)}
    timelines = [by_name[recording.name] for recording in recordings if recording.name in by_name]
    if is_first:
        _leave_out_copies(study, [recording for recording in recordings if recording.name in by_name])
    return Predicted(timelines, unreadable + [outcome for outcome in outcomes if isinstance(outcome, AlfSurgError)])


def _leave_out_copies(study: Study, recordings: Sequence[Recording]) -> None:
    """Footage that is there twice, in other containers or encodings, counts once: where most of it was checked."""
    first = originals(sorted(recordings, key=lambda recording: -study.case(recording.name).checked_seconds))
    if copies := {name: original.name for name, original in first.items() if name != original.name}:
        for name, original in copies.items():
            study.fail(name, f"A copy of {original}.")
            warn(f"{name}: is a copy of {original}, and counts once.")
        write_pages(study)
