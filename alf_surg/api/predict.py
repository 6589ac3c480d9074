"""Many recordings to a folder of results."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from accelerate.utils import gather_object

from alf_surg.api.adapter import Adapter, AnyBackbone, embedder_for, load_adapter
from alf_surg.api.recognize import recognize
from alf_surg.api.results import ResultFolder
from alf_surg.core.errors import AlfSurgError, FileError
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import Timeline
from alf_surg.embedding.sharing import join_processes, my_share, process_place
from alf_surg.report.overview import write_overview
from alf_surg.video.find import Videos, find_recordings


class Predicted(NamedTuple):
    timelines: list[Timeline]
    """Without their `detail`, so that memory does not grow with an archive's frames."""
    failures: list[AlfSurgError]


def predict(
    adapter: Adapter,
    videos: Videos,
    out: str | os.PathLike[str],
    *,
    online: bool = False,
    backbone: AnyBackbone | None = None,
    dense: bool = False,
    export: Sequence[str] = (),
    pictures: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Predicted:
    """`recognize` each recording into `out`, and add an overview. One bad file does not stop the others.

    Under `accelerate launch` the processes share the recordings, and each returns the results of all.
    """
    ResultFolder(out, export, pictures=pictures, overwrite=overwrite)  # refuses bad options before any work
    model, unreadable = load_adapter(adapter), list[AlfSurgError]()
    if not (recordings := find_recordings(videos, on_error=unreadable.append)):
        return Predicted([], unreadable)
    embedder, mine = embedder_for(model, backbone), my_share(recordings)
    joined = join_processes()

    outcomes: list[Timeline | AlfSurgError] = []
    total, done = sum(recording.duration for recording in mine), 0.0
    for recording in mine:
        progress("All recordings", done, total)
        try:
            timeline = recognize(
                model,
                recording,
                online=online,
                out=out,
                backbone=embedder,
                dense=dense,
                export=export,
                pictures=pictures,
                overwrite=overwrite,
                progress=progress,
            )
            outcomes.append(replace(timeline, detail=()))
        except FileError as error:
            outcomes.append(error)
        done += recording.duration
    progress("All recordings", total, total)

    outcomes = gather_object(outcomes) if joined else outcomes
    by_name = {outcome.video: outcome for outcome in outcomes if isinstance(outcome, Timeline)}
    timelines = [by_name[recording.name] for recording in recordings if recording.name in by_name]
    if len(timelines) > 1 and process_place()[0] == 0:
        write_overview(timelines, out)
    return Predicted(timelines, unreadable + [outcome for outcome in outcomes if isinstance(outcome, AlfSurgError)])
