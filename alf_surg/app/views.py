"""What each screen shows, as JSON."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from alf_surg import Segment
from alf_surg.app.comparing import case_columns
from alf_surg.app.messages import LABEL_OPTIONS
from alf_surg.app.parameters import Open
from alf_surg.app.transfers import playable
from alf_surg.app.workspace import FITTED, Workspace, is_missing
from alf_surg.core.procedure import BUILT_IN
from alf_surg.core.timeline import NOT_SURGERY, Exclusion, clock
from alf_surg.hub.card import exposure
from alf_surg.hub.pull import read_config
from alf_surg.report.colors import phase_colors
from alf_surg.report.durations import excluded_seconds
from alf_surg.study.case import Case
from alf_surg.study.spans import Span, outside, paint, spans_of, under

UNFAMILIAR = "Unlike anything that the adapter was shown, so its phases are not to be trusted."
MISSING = "Its video is not where it was. Add it again, and it keeps its labels."
router = APIRouter()
View = dict[str, Any]


@router.get("/pulse")
def pulse(workspace: Open) -> View:
    jobs = [
        {"id": job.id, "title": job.title, "task": job.task, "share": job.share, "over": job.over.is_set()}
        | {"message": workspace.plain(job.message), "notes": [*map(workspace.plain, job.notes)], "failed": job.failed}
        for job in workspace.jobs
    ]
    # Results that arrive one by one, from a job or from the command line, change only the folder.
    return {"stamp": f"{workspace.revision} {workspace.study.folder.stat().st_mtime_ns}", "jobs": jobs}


@router.get("/view/{screen}")
def view(workspace: Open, screen: Literal["study", "label", "review", "compare"], video: str = "") -> JSONResponse:
    """Label and Review choose a recording if none is named. Without one to show, they give way to the study."""
    session = workspace.reviews.get(video) if screen == "review" else None
    question = session and session.question()
    state = pulse(workspace)  # first, so that a job which ends meanwhile leaves this view with an old stamp
    cases, reviewed = workspace.study.cases(), workspace.settings.reviewed
    undone = [case for case in cases if not _is_done(case, reviewed)]
    waiting = sorted(undone if screen == "review" else (), key=lambda case: (not case.result, -case.open_seconds))
    case = next((case for case in (*waiting, *cases) if video in ("", case.id)), None)
    state |= _everywhere(workspace, cases) | {"screen": screen}
    if screen == "compare" and cases:
        state |= {"columns": case_columns(workspace), "revision": workspace.revision}
    elif screen == "study" or case is None:
        state |= {"screen": "study", "recordings": [_row(workspace, each, reviewed) for each in cases]}
    elif screen == "label":
        state |= _labeling(workspace, case, cases)
    else:
        following = next((each.id for each in waiting if each is not case and not is_missing(each)), None)
        recording = _recording(
            workspace, case, hide=question["moment"] if question else 0.0 if case in undone else None
        )
        state |= {"recording": recording, "question": question, "next_case": following}
        state |= {"undo": "The last answer"} if question and question["undo"] else {}
    return JSONResponse(state)


def _everywhere(workspace: Workspace, cases: list[Case]) -> View:
    host, procedure, settings = workspace.host, workspace.study.procedure, workspace.settings
    phases, (undo, redo) = procedure.phases if procedure else (), workspace.study.pending()
    colors = phase_colors([phase.name for phase in phases])
    counts = Counter(row.phase for case in cases for row in case.labels)
    own = [name for name, path in workspace.own_adapters.items() if path.exists()]
    return {
        "id": workspace.id,
        "empty": not cases,
        "folder": None if host.space or workspace.sample else str(workspace.study.folder),
        "limits": host.space
        and f"This is a shared server. Your files are deleted {host.space.idle_minutes:g} minutes after you leave. "
        f"It takes {host.space.megabytes:g} MB a file and {host.space.minutes:g} minutes of video in all.",
        "undo": undo and undo.what,
        "redo": redo and redo.what,
        "phases": [
            {"name": each.name, "aliases": each.aliases, "color": colors[each.name], "labels": counts[each.name]}
            for each in phases
        ],
        "ordered": procedure.ordered if procedure else True,
        "not_surgery": NOT_SURGERY,
        "procedures": list(BUILT_IN),
        "label_options": LABEL_OPTIONS,
        "settings": settings.model_dump(exclude={"reviewed"}),
        "adapter": settings.adapter,
        "adapters": [*own, *host.adapters],
        "backbones": host.backbones,
        "fitted": FITTED in own,
        "exposure": FITTED in own and exposure(read_config(workspace.own_adapters[FITTED], FITTED)),
    }


def _row(workspace: Workspace, case: Case, reviewed: dict[str, float]) -> View:
    """One line of the study's list."""
    timeline = case.timeline
    phases = [Span(row.start, row.end, row.phase) for row in timeline]
    stretches = paint(phases, [Span(row.start, row.end, row.reason) for row in timeline.excluded])
    states = {
        "Missing": is_missing(case),
        "Failed": case.problem,
        "Unfamiliar": timeline.unfamiliar,
        "Done": _is_done(case, reviewed),
        "Recognised": case.result,
        "Labeled": case.checked_seconds,
        "New": True,
    }
    return {
        "id": case.id,
        "name": case.name,
        "duration": case.duration,
        "stretches": stretches,
        "state": next(state for state, holds in states.items() if holds),
        "problem": _problem(workspace, case),
        "excluded": ", ".join(f"{clock(seconds)} {reason}" for reason, seconds in excluded_seconds(timeline).items()),
        "doubt": case.open_seconds if case.result else None,
    }


def _labeling(workspace: Workspace, case: Case, cases: list[Case]) -> View:
    ids, labels = [None, *(each.id for each in cases), None], {each.id: each.labels for each in cases}
    place = ids.index(case.id)
    return {
        "recording": _recording(workspace, case) | {"previous": ids[place - 1], "next": ids[place + 1]},
        "suggestions": [
            {"video": id, "start": row.start, "end": row.end, "phase": row.phase}
            for id, row in workspace.suggestions
            if id in labels and not under(spans_of(labels[id]), row.start, row.end)
        ],
    }


def _recording(workspace: Workspace, case: Case, hide: float | None = None) -> View:
    """The model's guess is left out between the labels on each side of `hide`, so that it cannot sway an answer."""
    timeline, labels = case.timeline, spans_of(case.labels)
    if hide is not None:
        start = max((label.end for label in labels if label.end <= hide), default=0.0)
        end = min((label.start for label in labels if label.start > hide), default=case.duration)
        gap = [Span(start, end, None)]
        hidden = (*outside(timeline.excluded, gap), Exclusion(start, end, "Hidden until you answer"))
        timeline = replace(timeline, segments=tuple(outside(timeline, gap)), excluded=hidden, doubtful=())
    return {
        "id": case.id,
        "name": case.name,
        "duration": case.duration,
        "playable": bool(case.recording and playable(case.recording)),
        "problem": _problem(workspace, case),
        "labels": [label._asdict() for label in labels],
        "result": case.result
        and {
            "adapter": case.adapter + ", online" * timeline.online,
            "segments": _stretches(_joined(timeline)),
            "doubtful": _stretches(timeline.doubtful),
            "excluded": [{"start": row.start, "end": row.end, "reason": row.reason} for row in timeline.excluded],
            "durations": timeline.durations(),
        },
    }


def _joined(rows: Iterable[Segment]) -> list[Segment]:
    """Labels cut a phase into several rows. It is shown as one, as sure as its least sure part."""
    joined: list[Segment] = []
    for row in rows:
        if joined and (joined[-1].end, joined[-1].phase) == (row.start, row.phase):
            last = joined.pop()
            confidences = (each.confidence for each in (last, row) if each.confidence is not None)
            row = replace(row, start=last.start, confidence=min(confidences, default=None))
        joined.append(row)
    return joined


def _stretches(rows: Iterable[Segment]) -> list[View]:
    return [{"start": row.start, "end": row.end, "phase": row.phase, "confidence": row.confidence} for row in rows]


def _problem(workspace: Workspace, case: Case) -> str:
    return MISSING if is_missing(case) else workspace.plain(case.problem) or UNFAMILIAR * case.timeline.unfamiliar


def _is_done(case: Case, reviewed: dict[str, float]) -> bool:
    return case.id in reviewed and case.checked_seconds >= reviewed[case.id]
