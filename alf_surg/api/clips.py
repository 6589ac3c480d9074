"""Video files from a study: one phase of every recording, or whole recordings with chapters."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from alf_surg.core.errors import AlfSurgError, FileError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.report.durations import unbroken
from alf_surg.study.case import Case
from alf_surg.study.cutting import chapters_of, write_clip
from alf_surg.study.naming import is_in_place
from alf_surg.study.ownership import Receipts
from alf_surg.study.study import Study, open_study
from alf_surg.video.find import Videos, find_recordings
from alf_surg.video.fingerprint import file_fingerprint


class Clips(NamedTuple):
    paths: list[Path]
    failures: list[AlfSurgError]


def clips(
    study: Study | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    phase: str | None = None,
    videos: Videos = (),
    progress: Progress = silent,
) -> Clips:
    """Write MP4 files without sound or metadata, in which what is outside the body is black.

    Args:
        study: A folder that `predict` or the app has written to.
        out: The folder for `<video>-<phase>.mp4`, or without a phase for `<video>.mp4`.
        phase: The phase to cut out. Without one, each recording is written whole, with a chapter a phase.
        videos: Where the recordings are, if they have moved.
    """
    study, written = open_study(study), Clips([], [])
    study.find_again(find_recordings(videos, on_error=lambda error: warn(str(error))))
    cases = study.cases()
    phase = None if phase is None else _phase(phase, study.procedure, cases)
    for done, case in enumerate(cases):
        progress("Clips", done, len(cases))
        try:
            written.paths.extend(_cut(study, case, Path(out), phase))
        except FileError as error:
            written.failures.append(error)
    progress("Clips", len(cases), len(cases))
    return written


def _phase(name: str, procedure: Procedure | None, cases: list[Case]) -> str:
    procedure = procedure or Procedure.from_names(phase for case in cases for phase in case.durations)
    if (phase := procedure.find(name)) is None:
        raise AlfSurgError(f"{name!r} is not a phase of this study. Did you mean {procedure.nearest(name)!r}?")
    return phase


def _cut(study: Study, case: Case, out: Path, phase: str | None) -> list[Path]:
    if case.problem:
        raise FileError(case.problem)
    runs = [(row.start, row.end) for row in unbroken(case.timeline) if row.phase == phase]
    stretches = [(0.0, case.duration)] if phase is None else runs
    if not stretches or not case.timeline.segments:
        warn(f"{case.name}: has no {phase or 'timeline'}, and so no clip.")
        return []
    recording, receipts, paths = _video(case), Receipts(study.folder, "clips"), []
    for number, (start, end) in enumerate(stretches, start=1):
        path = out / _file_name(case.name, phase, number)
        if path.exists() and not receipts.is_ours(file_fingerprint(path).encode()):
            raise FileError(f"{path}: is not a clip from this study, so it stays. Choose another --out.")
        chapters = chapters_of(case.timeline, end) if phase is None else []
        write_clip(recording, case.timeline, start, min(end, recording.duration), chapters, path)
        receipts.add(file_fingerprint(path).encode())
        paths.append(path)
    return paths


def _file_name(video: str, phase: str | None, number: int) -> str:
    words = [video, *([re.sub(r"\W+", "_", phase)] if phase else []), *([str(number)] if number > 1 else [])]
    return "-".join(words) + ".mp4"


def _video(case: Case) -> Recording:
    """The recording at its last place, if what lies there is still the same."""
    if (recording := case.recording) is None:
        raise FileError(f"{case.name}: the study has not seen its video. Say where it is with --videos.")
    if not is_in_place(recording):
        raise FileError(f"{case.name}: its video is no longer at {recording.parts[0].path}. Say where with --videos.")
    return recording
