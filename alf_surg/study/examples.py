"""A study as labels: what people said of the recordings given, which are known by their content."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.labels.bind import bind
from alf_surg.labels.formats import SUFFIXES, read_file
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import Labels, read_labels
from alf_surg.labels.rows import NotLabelsError, Sheet, listed
from alf_surg.study.case import Case, same_phase
from alf_surg.study.spans import as_timeline, paint, spans_of
from alf_surg.study.study import Study, is_study

GUESSES = 4
GUESS_SECONDS = 30.0


def study_in(source: object) -> Study | None:
    """The study that labels are given as. One that cannot be written to is read as the folder of files that it is."""
    if isinstance(source, str | os.PathLike) and is_study(source) and os.access(source, os.W_OK):
        return Study(source)
    return None


def procedure_in(source: object) -> Procedure | None:
    """A study's procedure, unless a CSV has an edit that does not fit it."""
    study = study_in(source)
    return study.procedure if study and not any(_is_unread(study, case) for case in study.cases()) else None


def labels_in(
    source: Labels,
    recordings: Sequence[Recording],
    procedure: Procedure | None,
    options: LabelOptions | None = None,
    *,
    guesses: bool = False,
) -> dict[str, Timeline]:
    """`read_labels`, for a study too. With `guesses`, a few stand in for each phase that nobody has labelled."""
    if (study := study_in(source)) is None:
        if isinstance(source, str | os.PathLike) and (home := study_in(Path(source).parent)):
            home.cases()  # the rows that were changed lose their confidence
        return read_labels(source, recordings, procedure, options)

    everyone, ids = {case.id: case for case in study.cases()}, study.ids_of(recordings)
    cases = {recording.name: everyone[id] for recording, id in zip(recordings, ids, strict=True) if id in everyone}
    if absent := [case.name for case in everyone.values() if case.labels.segments and case.id not in ids]:
        warn(f"{study.folder}: the labels of videos that were not given are left out: {listed(absent)}.")
    labels = _loose_labels(study, recordings, procedure, options or LabelOptions())
    for name, case in cases.items():
        if _is_unread(study, case):
            warn(f"{case.problem} It is read as a plain label file.")
            [labels[name]] = read_labels(study.files(case.id).path("csv"), None, procedure, options).values()
        else:
            if case.problem:
                warn(case.problem)
            said = paint(spans_of(labels[name]) if name in labels else [], spans_of(case.labels))
            labels[name] = as_timeline(name, said)
    if guesses:
        for name, row in _best_guesses(cases, {row.phase for timeline in labels.values() for row in timeline}):
            labels[name] = replace(labels[name], segments=(*labels[name].segments, row))
    aliases = next(iter(everyone.values())).aliases if everyone else {}

    def spelled(name: str, timeline: Timeline) -> Timeline:
        rows = (replace(row, phase=same_phase(row.phase, aliases, procedure) or row.phase) for row in timeline)
        return replace(timeline, video=name, segments=tuple(rows))

    return read_labels([spelled(*each) for each in labels.items()], recordings, procedure)


def _is_unread(study: Study, case: Case) -> bool:
    files = study.files(case.id)
    return bool(case.problem) and not files.is_ours(files.path("csv"))


def _loose_labels(
    study: Study, recordings: Sequence[Recording], procedure: Procedure | None, options: LabelOptions
) -> dict[str, Timeline]:
    """Those in label files that somebody has put beside the results."""
    results = {path for case in study.cases() for path in study.files(case.id).editable()}
    sheets: list[Sheet] = []
    for path in sorted(set(study.folder.glob("[!.~]*")) - results):
        with suppress(NotLabelsError):
            sheets += read_file(path, options) if path.suffix.lower() in SUFFIXES and path.is_file() else []
    said = [replace(sheet, rows=[row for row in sheet.rows if row.confidence is None]) for sheet in sheets]
    bound = bind([sheet for sheet in said if sheet.rows], recordings, procedure, options).cases
    if errors := [error for case in bound for error in case.errors]:
        raise AlfSurgError(errors[0])
    return {case.name: case.timeline for case in bound}


def _best_guesses(cases: dict[str, Case], labeled: set[str]) -> Iterator[tuple[str, Segment]]:
    """The middles of the surest rows. They keep their confidence, and so never count as the truth."""
    trusted = {case.id: (name, case) for name, case in cases.items() if not case.left_out}.values()
    rows = [(name, row) for name, case in trusted for row in case.timeline if row.confidence is not None]
    known = {phase for _, case in trusted for phase in case.labels.phases or case.durations}
    if wanted := [phase for phase in dict.fromkeys(row.phase for _, row in rows) if phase in known - labeled]:
        warn(f"Nobody has labelled {listed(wanted)}, so the model's surest guesses stand in.")
    for phase in wanted:
        own = [(name, row) for name, row in rows if row.phase == phase]
        own.sort(key=lambda each: (-round(each[1].confidence or 0, 2), -each[1].duration))
        for name, row in own[:GUESSES]:
            margin = max(row.duration / 4, (row.duration - GUESS_SECONDS) / 2)
            yield name, replace(row, start=row.start + margin, end=row.end - margin)
