"""Routes that use a model: choosing, fitting and sharing an adapter, recognising, and suggesting what to label."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body

from alf_surg import Procedure, fit, read_labels, recognize, suggest
from alf_surg.api.adapter import load_adapter
from alf_surg.app.messages import counted
from alf_surg.app.parameters import Named, Open, Reply, Text
from alf_surg.app.workspace import FITTED, UPLOADED, Workspace, is_missing, recording_of
from alf_surg.core.errors import AlfSurgError, FileError, warn
from alf_surg.core.progress import Progress
from alf_surg.study.case import Case
from alf_surg.study.spans import spans_of
from alf_surg.video.find import find_recordings

router = APIRouter()


@router.post("/adapter")
def choose_adapter(workspace: Open, name: Text = "", upload: Text = "") -> Reply:
    if upload:
        load_adapter(workspace.upload(upload))  # so that a wrong file does not replace the last good one
        workspace.upload(upload).replace(workspace.own_adapters[UPLOADED])
    elif not name.strip():
        raise AlfSurgError("Pick an adapter, type its name, or upload one.")
    model = workspace.choose(UPLOADED if upload else name.strip())
    return {"message": f"The adapter is now {model.config.summary}."}


@router.post("/shared")
def find_shared(workspace: Open) -> Reply:
    adapters = workspace.host.shared_adapters()
    return {"adapters": adapters, "message": f"Found {counted(len(adapters), 'shared adapter')} on the Hub."}


@router.post("/recognize")
def start_recognizing(workspace: Open, videos: Annotated[list[str] | None, Body(embed=True)] = None) -> Reply:
    study = workspace.study
    if not (cases := study.cases() if videos is None else [study.case(video) for video in videos]):
        raise AlfSurgError("Add a recording first.")
    title = f"Recognising {cases[0].name if len(cases) == 1 else counted(len(cases), 'recording')}"
    return workspace.start(title, partial(_recognize, workspace, cases))


@router.post("/fit")
def start_fitting(workspace: Open) -> Reply:
    if len({row.phase for case in workspace.study.cases() for row in case.labels}) < 2:
        raise AlfSurgError("Fitting needs labels of at least two phases. Make some under Label, or import them.")
    return workspace.start("Fitting", partial(_fit, workspace))


@router.post("/recordings/{video}/suggest")
def start_suggesting(workspace: Open, case: Named) -> Reply:
    """From this recording and those that have labels, so that an archive need not be embedded first."""

    def work(progress: Progress) -> str:
        cases = [each for each in _at_hand(workspace) if each.labels.segments or each.id == case.id]
        recordings, fps = [*map(recording_of, cases)], workspace.settings.fps or 1.0
        workspace.host.admit(recordings, fps)
        labels = {each.name: each.labels for each in cases if each.labels.segments}
        procedure, embedder = workspace.study.procedure, workspace.embedder()
        found = suggest(recordings, labels or None, procedure=procedure, backbone=embedder, fps=fps, progress=progress)
        ids = {each.name: each.id for each in cases}
        workspace.suggestions = [(ids[timeline.video], row) for timeline in found for row in timeline]
        return f"{len(workspace.suggestions)} stretches are worth labelling. S goes from one to the next."

    recording_of(case)
    return workspace.start("Looking for stretches to label", work)


@router.post("/push")
def start_pushing(workspace: Open, repository: Text, token: Text, public: Annotated[bool, Body()]) -> Reply:
    model, key = workspace.adapter(FITTED), workspace.host.push_token(token)

    def work(progress: Progress) -> str:
        progress("Waiting for the Hub. Stopping does not take back what it has received", 0, 0)
        url = model.push_to_hub(repository.strip(), private=not public, token=key)
        return f"Pushed {'' if public else 'privately '}to {url}"

    return workspace.start(f"Pushing to {repository.strip()}", work, queued=False)


@router.post("/sample")
def start_sample(workspace: Open) -> Reply:
    def work(progress: Progress) -> str:
        sample = workspace.host.demo.sample(progress)
        recordings, procedure = find_recordings([sample.videos, sample.unseen]), Procedure.load(sample.procedure)
        study.learn_phases(procedure)
        study.add(recordings)
        labels = read_labels(sample.labels, recordings, procedure)
        study.label({name: spans_of(timeline) for name, timeline in labels.items()}, "The sample's labels")
        workspace.keep_fitted(workspace.host.demo.adapter(progress))
        _recognize(workspace, study.cases(), progress)
        return "These operations are synthetic. The adapter was fitted on clips of three, and has not seen the fourth."

    if not workspace.sample:
        raise AlfSurgError("The sample goes into a study of its own.")
    study = workspace.study
    return {} if study.cases() else workspace.start("Making the sample", work)


@router.post("/jobs/{id}/stop")
def stop(workspace: Open, id: str) -> Reply:
    for job in workspace.jobs:
        if job.id == id:
            job.stop()
    return {}


def _recognize(workspace: Workspace, cases: Sequence[Case], progress: Progress) -> str:
    """One file that fails is noted in the study, and the others go on."""
    study, model, failures = workspace.study, workspace.adapter(), 0
    progress("Loading the backbone", 0, 0)
    embedder, procedure = workspace.embedder(model), model.config.get_procedure()
    study.learn_phases(procedure)

    def report(task: str, done: float, total: float) -> None:
        progress(case.name if len(cases) > 1 else task, number + (done / total if total else 0), len(cases))

    for number, case in enumerate(cases):  # noqa: B007
        report("", 0, 1)
        try:
            case = study.case(case.id)
        except AlfSurgError:  # it has been removed meanwhile
            continue
        try:
            workspace.host.admit([recording := recording_of(case)], model.config.fps)
            labels, online = case.labels_for(procedure), workspace.settings.online
            timeline = recognize(model, recording, labels=labels, online=online, backbone=embedder, progress=report)
            study.save_result(case.id, timeline, model.config.summary)
        except FileError as error:
            if len(cases) == 1:
                raise
            failures += 1
            study.fail(case.id, str(error))
    done = cases[0].name if len(cases) == 1 else counted(len(cases) - failures, "recording")
    return f"Recognised {done}." + f" {failures} failed, and the list says why." * bool(failures)


def _fit(workspace: Workspace, progress: Progress) -> str:
    """Fit, and then recognise again whatever has labels or a result."""
    cases, settings = _at_hand(workspace), workspace.settings
    recordings = [*map(recording_of, cases)]
    fps = settings.fps or (1.0 if workspace.host.space else None)  # a Space must know the cost beforehand
    workspace.host.admit(recordings, fps or 0)
    progress("Loading the backbone", 0, 0)
    model = fit(
        recordings,
        workspace.study.folder,
        backbone=workspace.embedder(),
        fps=fps,
        site=settings.site.strip(),
        progress=progress,
    )
    workspace.keep_fitted(model)
    _recognize(workspace, [case for case in cases if case.timeline.segments], progress)
    return f"Fitted. {model.config.outlook}"


def _at_hand(workspace: Workspace) -> list[Case]:
    cases = workspace.study.cases()
    if lost := [case.name for case in cases if case.labels.segments and is_missing(case)]:
        warn(f"Left out, because their videos are not where they were: {', '.join(lost)}.")
    return [case for case in cases if not is_missing(case)]
