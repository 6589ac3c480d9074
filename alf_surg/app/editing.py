"""Routes by which a person changes a study: its recordings, labels, phases and settings."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Request
from pydantic import BaseModel, FiniteFloat

from alf_surg import LabelOptions, Procedure, read_labels
from alf_surg.app.messages import collected_notes, counted
from alf_surg.app.parameters import Named, Open, Reply, Text, Texts
from alf_surg.app.workspace import Settings
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import BUILT_IN, name_key
from alf_surg.core.timeline import NOT_SURGERY, clock
from alf_surg.study.history import Change
from alf_surg.study.spans import spans_of
from alf_surg.video.find import find_recordings
from alf_surg.video.frames import check_fps
from alf_surg.video.parts import LIST_SUFFIX

router = APIRouter()


class Stroke(BaseModel):
    start: FiniteFloat
    end: FiniteFloat
    phase: str | None


class PhaseRow(BaseModel):
    was: str | None
    """Its name when the form was opened. A new phase has none."""
    name: str
    aliases: list[str] = []


@router.post("/recordings")
def add_recordings(workspace: Open, path: Text = "", uploads: Texts = (), refused: Texts = ()) -> Reply:
    """Add all that can be read, and name what cannot. `refused` is what was said of uploads that never arrived."""
    if workspace.sample:
        raise AlfSurgError("The sample takes no other recordings. Go back to your own study to add them.")
    files = [workspace.upload(name) for name in uploads]
    if listing := next((file for file in files if file.suffix.lower() == LIST_SUFFIX), None):
        raise AlfSurgError(f"{listing.name}: a list of parts cannot be uploaded. Upload the parts themselves together.")
    study, errors = workspace.study, list[AlfSurgError]()
    with collected_notes() as notes:
        found = find_recordings(files if uploads or refused else workspace.host.path(path), on_error=errors.append)
    try:
        with study.locked():
            before = {case.id: case.recording for case in study.cases()}
            held = {each.fingerprint: each for each in (*filter(None, before.values()), *found)}
            workspace.host.admit(list(held.values()))
            added = list(dict.fromkeys(case.id for case in study.add(found)))
    except AlfSurgError:
        for file in files:
            file.unlink()
        raise
    for file in set(files) - {part.path for recording in found for part in recording.parts}:
        file.unlink()
    known = len(before.keys() & added)
    message = f"Added {counted(len(added) - known, 'recording')}." + f" {known} here already." * bool(known)
    notes = [workspace.plain(str(note)) for note in (*refused, *errors, *notes)]
    return {"added": added, "message": message, "notes": notes, "failed": not added}


@router.post("/recordings/{video}/remove")
def remove_recording(workspace: Open, case: Named) -> Reply:
    workspace.study.remove(case.id)
    return {"message": f"Removed {case.name} from the study. Undo brings it back, with its labels."}


@router.post("/recordings/{video}/paint")
def paint(workspace: Open, case: Named, strokes: Annotated[list[Stroke], Body(min_length=1)]) -> Reply:
    spans = [(max(round(each.start, 6), 0), each.end, each.phase) for each in strokes]
    start, end, phase = spans[0]
    what = f"{f'Labelled {phase}' if phase else 'Cleared'}, {clock(start)}–{clock(end)}"  # noqa: RUF001
    return {"message": _outcome(workspace.study.label({case.id: spans}, f"{what} of {case.name}"))}


@router.post("/labels")
def import_labels(workspace: Open, upload: Text, options: LabelOptions) -> Reply:
    """Rows with a confidence are a model's guesses, and are left out."""
    study, file = workspace.study, workspace.upload(upload)
    try:
        if not (recordings := [case.recording for case in study.cases() if case.recording]):
            raise AlfSurgError("Add the recordings first, then their labels.")
        with collected_notes() as notes:
            timelines = read_labels(file, recordings, study.procedure, options)
    finally:
        file.unlink()
    strokes = {name: spans_of(timeline) for name, timeline in timelines.items()}
    if guesses := sum(row.confidence is not None for timeline in timelines.values() for row in timeline):
        notes.append(f"Left out {counted(guesses, 'row')} with a confidence, which marks a model's guess.")
    phases = [span.phase for spans in strokes.values() for span in spans if span.phase and span.phase != NOT_SURGERY]
    if study.procedure is None and phases:
        study.learn_phases(Procedure.from_names(phases))
        notes.append("The phases are the file's, in no order. Giving their order under “Edit phases” helps the fit.")
    what = f"Imported {counted(sum(map(len, strokes.values())), 'label')} from {file.name}"
    return {"message": _outcome(study.label(strokes, what)), "notes": [*map(workspace.plain, notes)]}


@router.post("/procedure")
def choose_procedure(workspace: Open, name: Text = "", upload: Text = "") -> Reply:
    if not upload and name not in BUILT_IN:
        raise AlfSurgError(f"{name!r} is not a built-in procedure.")
    procedure = Procedure.load(workspace.upload(upload) if upload else BUILT_IN[name])
    return {"message": _outcome(workspace.study.set_procedure(procedure, what=f"Took the phases of {procedure.name}"))}


@router.post("/phases")
def edit_phases(workspace: Open, phases: list[PhaseRow], known: Texts, ordered: Annotated[bool, Body()]) -> Reply:
    """Rows of one name are merged. A phase keeps what its procedure file said of it, such as its description."""
    study = workspace.study
    with study.locked():
        before = study.procedure
        if known != (before.names if before else ()):
            raise AlfSurgError("The phases have been changed elsewhere. Cancel, and open this form again.")
        fields = before.to_dict() if before else {"phases": []}
        earlier = {phase["name"]: phase for phase in fields["phases"]}
        kept: dict[str, dict[str, Any]] = {}
        renamed: dict[str, str | None] = dict.fromkeys(known)
        for row in phases:
            phase = kept.setdefault(name_key(row.name), earlier.get(row.was, {}) | {"name": row.name, "aliases": []})
            phase["aliases"] += row.aliases
            renamed |= {row.was: phase["name"]} if row.was else {}
        for phase in kept.values():
            partners = (renamed.get(before.find(name) or "") for name in phase.get("swaps_with", ()) if before)
            phase["swaps_with"] = [name for name in partners if name and name != phase["name"]]
        procedure = Procedure.parse(fields | {"ordered": ordered, "phases": list(kept.values())}, "The phases")
        moved = {old: new for old, new in renamed.items() if old != new}
        told = ", ".join(f"{old} is now {new}" if new else f"{old} is gone" for old, new in moved.items())
        what = "Changed the phases" + f": {told}" * bool(told)
        return {"message": _outcome(study.set_procedure(procedure, moved, what))}


@router.post("/undo")
def undo(workspace: Open, reviewing: Annotated[str | None, Body(embed=True)] = None) -> Reply:
    if (session := workspace.reviews.get(reviewing or "")) and session.undo_unrecorded():
        return {"message": "Undone: the last answer."}
    return _stepped(workspace.study.undo(), "undo", "Undone")


@router.post("/redo")
def redo(workspace: Open) -> Reply:
    return _stepped(workspace.study.redo(), "redo", "Redone")


@router.post("/settings")
def configure(workspace: Open, settings: Settings) -> Reply:
    if settings.fps is not None:
        check_fps(settings.fps)
    workspace.configure(**settings.model_dump(exclude_unset=True, exclude={"adapter", "reviewed"}))
    return {"message": "Settings saved."}


@router.post("/discard")
def discard(workspace: Open, request: Request) -> Reply:
    request.app.state.workspaces.discard(workspace)
    return {"message": "Deleted."}


def _outcome(change: Change | None) -> str:
    """What a change did, and what it took away."""
    if change is None:
        return "Nothing changed."
    if not (lost := change.replaced):
        return f"{change.what}."
    phases = ", ".join(dict.fromkeys(str(span.phase) for span in lost))
    time = clock(sum(span.end - span.start for span in lost))
    return f"{change.what}. That replaced {time} of {counted(len(lost), 'label')} ({phases}). Undo brings it back."


def _stepped(change: Change | None, verb: str, done: str) -> Reply:
    if change is None:
        return {"message": f"There is nothing to {verb}."}
    one = change.ids[0] if len(change.ids) == 1 and not change.removed else None
    return {"message": f"{done}: {change.what}.", "video": one}
