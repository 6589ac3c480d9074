"""What `predict` and `recognize(out=...)` do to a study, before and after the model runs."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from alf_surg.core.errors import AlfSurgError, FileError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.embedding.embedder import Embedder
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import Labels
from alf_surg.labels.write import check_export
from alf_surg.model.modeling import AlfSurgForPhaseRecognition
from alf_surg.report.page import Pictures, picture_times, with_evidence
from alf_surg.study.case import Case, same_phase
from alf_surg.study.cutting import Blackout
from alf_surg.study.examples import labels_in
from alf_surg.study.naming import folded
from alf_surg.study.pages import write_case_page
from alf_surg.study.spans import Span, spans_of
from alf_surg.study.study import Study
from alf_surg.video.crop import crop_margins
from alf_surg.video.picture import Picture

IMPORTED = "Imported labels"


class StudyWriter:
    """A study, with the options by which results are written to it."""

    def __init__(
        self, path: str | os.PathLike[str], formats: Sequence[str] = (), *, pictures: bool, overwrite: bool
    ) -> None:
        self.formats = list(map(check_export, [formats] if isinstance(formats, str) else formats))
        self.path, self.pictures, self.overwrite = Path(path), pictures, overwrite

    @cached_property
    def study(self) -> Study:
        """Made on first use, so that a mistake in another argument leaves no folder behind."""
        return Study(self.path)

    def admit(
        self,
        recordings: Sequence[Recording],
        procedure: Procedure,
        labels: "Labels | None",
        options: LabelOptions | None,
    ) -> None:
        """Make the recordings, the adapter's phases and the labels the study's."""
        with self.study.locked():
            self.study.learn_phases(procedure)
            given = (
                {} if labels is None or not recordings else labels_in(labels, recordings, self.study.procedure, options)
            )
            self._remove_replaced(recordings)
            cases = list(zip(self.study.add(recordings), recordings, strict=True))
            for case, recording in cases:
                self._explain_name(case, recording)
                if self.overwrite:
                    self._clear(case)
            strokes: dict[str, list[Span]] = {case.id: [] for case, _ in cases}
            for case, recording in cases:
                if recording.name in given:
                    strokes[case.id] += self._new_labels(case, given[recording.name])
            self.study.label(strokes, IMPORTED)

    def note_unreadable(self, errors: Sequence[AlfSurgError]) -> None:
        """Each message begins with its file."""
        for message in map(str, errors):
            beginnings = (message[:at] for at in range(len(message)) if message.startswith(": ", at))
            if path := next(filter(os.path.lexists, beginnings), None):
                self.study.leave_out({Path(path): message})

    def claim(self, recording: Recording) -> Case:
        """The recording's case as it stands. Refused, before any work is done, if its result could not be written."""
        with self.study.locked():
            [case] = self.study.add([recording])
            self.study.fail(case.id, "")
            case, files = self.study.case(case.id), self.study.files(case.id)
            if case.problem:
                raise FileError(case.problem)
            for path in (files.page, *(files.path(format) for format in self.formats if format not in files.formats())):
                if not files.is_ours(path):
                    raise FileError(f"{path}: is not this recording's result. Move it, or replace it with --overwrite.")
            return case

    def fail(self, recording: Recording, error: FileError) -> None:
        """A fault of the CSV is not noted, since it is gone once the CSV is mended."""
        if not (case := self.study.case(recording.name)).problem:
            self.study.fail(case.id, str(error))

    def write(
        self, timeline: Timeline, recording: Recording, model: AlfSurgForPhaseRecognition, embedder: Embedder
    ) -> Case:
        case = self.study.save_result(self.claim(recording).id, timeline, model.config.summary, self.formats)
        pictures = _pictures(case, recording, model, embedder) if self.pictures else None
        write_case_page(self.study, case, pictures, afresh=True)
        return case

    def _remove_replaced(self, recordings: Sequence[Recording]) -> None:
        """A namesake gives way if told to, or if it is the same file from when it was only half copied."""
        contents, by_name = {each.fingerprint for each in recordings}, {folded(each.name): each for each in recordings}
        for case in self.study.cases():
            old, new = case.recording, by_name.get(folded(case.name))
            if old and new and old.fingerprint not in contents:
                was_unfinished = old.parts[0].path == new.parts[0].path.absolute() and case.left_out
                if self.overwrite or (was_unfinished and not case.checked_seconds):
                    self.study.remove(case.id)

    def _explain_name(self, case: Case, recording: Recording) -> None:
        path = recording.parts[0].path
        if case.recording and case.recording.parts[0].path != path.absolute():
            self.study.leave_out({path: f"A copy of {case.name}."})
            warn(f"{path}: is a copy of {case.name}, and counts once.")
        elif case.name != recording.name:
            warn(f"{path}: is called {case.name} in this study.")

    def _clear(self, case: Case) -> None:
        """Nothing is destroyed: files are kept aside, and labels stay in the history."""
        files = self.study.files(case.id)
        for path in (files.page, *map(files.path, {*files.formats(), *self.formats})):
            if not files.is_ours(path):
                files.set_aside(path)
                path.unlink()
        if self.study.relabel(case.id, Timeline(case.name, ()), f"Overwrote {case.name}"):
            warn(f"{case.name}: --overwrite took its labels away. They are kept in the study's history.")

    def _new_labels(self, case: Case, labels: Timeline) -> list[Span]:
        """A row that was imported before is not imported again, so a correction made since then stands."""
        imports = [change for change in self.study.history(case.id) if change.what == IMPORTED and not self.overwrite]
        seen = {span for change in imports if change.undone is None for span in change.labels[case.id]}
        return [span for span in spans_of(labels) if span not in seen]


def _pictures(case: Case, recording: Recording, model: AlfSurgForPhaseRecognition, embedder: Embedder) -> Pictures:
    """A frame of each segment, with where the evidence for its phase lies, if the model can say."""
    for seconds, picture in Blackout(recording, case.timeline).frames_at(np.array(picture_times(case.timeline))):
        row = next(row for row in case.timeline if seconds < row.end)
        phase = same_phase(row.phase, case.aliases, model.config.get_procedure())
        shown = evidence_picture(model, embedder, picture, phase) if phase else None
        yield seconds, picture if shown is None else shown


def evidence_picture(
    model: AlfSurgForPhaseRecognition, embedder: Embedder, picture: Picture, phase: str
) -> Picture | None:
    """The picture beside a copy that is lit where it speaks for a phase. None if the model cannot say."""
    evidence = model.evidence(embedder.patch_grid(picture), phase) if model.config.patch_dim and picture.any() else None
    return None if evidence is None else with_evidence(crop_margins(picture), evidence)
