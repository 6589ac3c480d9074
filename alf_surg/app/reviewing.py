"""Review by questions. The study holds the answers; a session only saves decoding the recording afresh for each."""

import threading
from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import FiniteFloat

from alf_surg import Review
from alf_surg.app.parameters import Named, Open, Reply
from alf_surg.app.workspace import Workspace, recording_of
from alf_surg.core.progress import Progress
from alf_surg.core.timeline import MOMENT_SECONDS, NOT_SURGERY, clock
from alf_surg.study.case import Case, same_phase
from alf_surg.study.history import Change
from alf_surg.study.spans import spans_of

SESSIONS_KEPT = 3
router = APIRouter()


class Session:
    """A `Review` that follows the study's labels, wherever they are changed, and keeps the study's result current."""

    def __init__(self, workspace: Workspace, case: Case, progress: Progress) -> None:
        model, recording = workspace.adapter(), recording_of(case)
        workspace.host.admit([recording], model.config.fps)
        self._workspace, self._id, self._lock = workspace, case.id, threading.Lock()
        self._procedure, self._adapter = model.config.get_procedure(), model.config.summary
        workspace.study.learn_phases(self._procedure)
        self._labels = case.labels_for(self._procedure)
        self._review = Review(model, recording, self._labels, backbone=workspace.embedder(model), progress=progress)
        self._unrecorded = 0
        """How many of the last answers changed no label, as "I cannot tell" does. The study's history lacks those."""
        self._ask()

    def question(self) -> dict[str, Any]:
        with self._lock:
            self._follow()
            return self._question

    def answer(self, moment: float, phase: str | None) -> None:
        with self._lock:
            case = self._follow()
            self._unrecorded = 0 if _record(self._workspace, case, moment, phase) else self._unrecorded + 1
            # A phase that the adapter does not know is kept in the study, and tells the review nothing.
            known = phase if phase in (None, NOT_SURGERY) else same_phase(str(phase), case.aliases, self._procedure)
            self._review.answer(moment, known)
            self._labels = self._workspace.study.case(case.id).labels_for(self._procedure)
            self._ask()

    def undo_unrecorded(self) -> bool:
        """Take back the last answer if the study cannot."""
        with self._lock:
            self._follow()
            if not self._unrecorded:
                return False
            self._unrecorded -= 1
            self._review.undo()
            self._ask()
            return True

    def _follow(self) -> Case:
        case = self._workspace.study.case(self._id)
        if (labels := case.labels_for(self._procedure)) != self._labels:
            self._labels, self._unrecorded = labels, 0
            self._review.relabel(labels)
            self._ask()
        return case

    def _ask(self) -> None:
        workspace, moment = self._workspace, self._review.next()
        case = workspace.study.save_result(self._id, self._review.timeline, self._adapter)
        again = moment is not None and any(label.start <= moment < label.end for label in spans_of(case.labels))
        self._question = {"moment": moment, "again": again, "doubt": case.open_seconds, "undo": self._unrecorded > 0}
        reviewed = workspace.settings.reviewed
        if moment is None:
            workspace.configure(reviewed=reviewed | {case.id: case.checked_seconds})
        elif reviewed.pop(case.id, None) is not None:
            workspace.configure(reviewed=reviewed)


@router.post("/recordings/{video}/review")
def start_review(workspace: Open, case: Named) -> Reply:
    def work(progress: Progress) -> str:
        reviews = workspace.reviews  # if another adapter is chosen meanwhile, this session is dropped with them
        reviews[case.id] = Session(workspace, case, progress)
        for id in list(reviews)[:-SESSIONS_KEPT]:
            del reviews[id]
        return ""

    # A recording that has a result is embedded already, so its review need not wait for a long job.
    return workspace.start(f"Getting {case.name} ready", work, queued=bool(workspace.host.space or not case.result))


@router.post("/recordings/{video}/answer")
def answer(
    workspace: Open, case: Named, moment: Annotated[FiniteFloat, Body()], phase: Annotated[str | None, Body()] = None
) -> Reply:
    if session := workspace.reviews.get(case.id):
        session.answer(moment, phase)
    else:  # the adapter has changed since the question was asked
        _record(workspace, case, moment, phase)
    return {"message": f"{clock(moment)}: {phase or 'cannot tell'}."}


def _record(workspace: Workspace, case: Case, moment: float, phase: str | None) -> Change | None:
    """An answer is a label of one second, or up to the next label."""
    if phase is None:
        return None
    end = min([moment + MOMENT_SECONDS, *(label.start for label in spans_of(case.labels) if label.start > moment)])
    what = f"Answered {phase} at {clock(moment)} of {case.name}"
    return workspace.study.label({case.id: [(moment, end, phase)]}, what)
