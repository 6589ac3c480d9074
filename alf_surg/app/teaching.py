"""What a person can do under Teach."""

from functools import partial

from alf_surg.api.fit import fit
from alf_surg.api.recognize import recognize
from alf_surg.app import marks
from alf_surg.app.built_in import SAMPLE_BACKBONE
from alf_surg.app.desk import Job
from alf_surg.app.draft import Draft
from alf_surg.app.notes import collected_notes
from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import BUILT_IN, Procedure
from alf_surg.core.recording import Recording
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import read_labels
from alf_surg.video.find import find_recordings
from alf_surg.video.parts import group_parts, in_part_order, video_recording

STALE = "This page was out of date, and has been refreshed."


def upload(job: Job, files: list[str]) -> None:
    for place, parts in group_parts(job.visit.adopt(*files)):
        _add(job, [video_recording(in_part_order(parts), place.stem)])


def open_path(job: Job, path: str) -> None:
    _add(job, job.host.open_path(path))


def use_sample(job: Job) -> str:
    """Three synthetic operations, with examples of every phase but the last."""
    if job.visit.draft.labels or job.visit.draft.recordings:
        raise AlfSurgError("The sample would replace your recordings and labels. Start over first.")
    sample = job.host.built_in.sample(job.progress)
    draft = job.visit.draft = Draft(SAMPLE_BACKBONE, procedure=Procedure.load(sample.procedure))
    recordings = find_recordings(sample.videos)
    _add(job, recordings)
    for name, timeline in read_labels(sample.labels, recordings, draft.procedure).items():
        draft.marks[name] = timeline.segments[:-1]
    return f"Three synthetic operations. {draft.phases[-1]} has no example yet: mark one near the end, then fit."


def start_over(job: Job) -> None:
    job.visit.draft = Draft(job.host.backbones[0])


def choose_procedure(job: Job, name: str) -> None:
    if name in BUILT_IN:
        job.visit.draft.follow(Procedure.load(BUILT_IN[name]))


def type_phases(job: Job, text: str, ordered: bool) -> None:
    """Phases by name. One that the present procedure knows keeps its texts."""
    if not (names := [line.strip() for line in text.splitlines() if line.strip()]):
        raise AlfSurgError("Type the phases' names, one a line.")
    present = job.visit.draft.procedure
    fields = present.keep(names).to_dict() if present and set(names) & set(present.names) else {"phases": []}
    known = {phase["name"]: phase for phase in fields["phases"]}
    phases = [known.get(name, {"name": name}) for name in names]
    job.visit.draft.follow(Procedure.parse(fields | {"ordered": ordered, "phases": phases}, "The phases"))


def upload_labels(job: Job, file: str, rate: float, unit: str, tier: str) -> str:
    draft, (path,) = job.visit.draft, job.visit.adopt(file)
    if path.suffix.lower() in (".yaml", ".yml"):
        draft.follow(Procedure.load(path))
        return f"{path.name}: {len(draft.phases)} phases."
    if not draft.recordings:
        raise AlfSurgError("Add the recordings first, then their labels.")
    options = LabelOptions(rate or None, unit or None, tier.strip() or None)  # type: ignore[arg-type]
    labels = read_labels(path, list(draft.recordings.values()), draft.procedure, options)
    if draft.procedure is None:
        warn("The phases are taken from the file, in no order. A procedure, or an order under Edit the phases, helps.")
    draft.take(labels)
    return f"{path.name}: {sum(len(timeline.segments) for timeline in labels.values())} stretches read."


def edit(job: Job) -> None:
    """A click in the app's own HTML. The event says what to `do`, and to which `video`."""
    draft, click = job.visit.draft, job.event
    if click.video not in draft.recordings:
        raise AlfSurgError(STALE)
    present = draft.marks.get(click.video, ())
    match click.do:
        case "show":
            draft.shown = draft.recordings[click.video]
        case "drop":
            draft.drop(click.video)
        case "remove":
            draft.marks[click.video] = tuple(mark for mark in present if mark.start != float(click.start))
        case "mark" | "confirm" if click.phase in draft.phases:
            stretch = draft.stretch(click.video, float(click.start), float(click.end), click.phase)
            draft.marks[click.video] = (marks.paint if click.do == "mark" else marks.confirm)(present, stretch)
        case _:
            raise AlfSurgError(STALE)


def fit_draft(job: Job, backbone: str, fps: float, site: str) -> None:
    """Fit what the timeline depends on. Most of a fit's time goes into the atomic actions, which wait for `finish`."""
    draft = job.visit.draft
    draft.backbone, draft.fps, draft.site = backbone or draft.backbone, fps or 1.0, site.strip()
    with job.visit.editing:
        recordings, labels, procedure = list(draft.recordings.values()), draft.labels, draft.procedure
    if len(draft.examples()) < 2:
        raise AlfSurgError("Fitting needs examples of at least two phases. Mark some, or upload a label file.")
    job.host.admit(recordings, draft.fps)
    job.progress("Loading the backbone", 0, 1)
    embedder = job.host.embedder(job.visit, draft.backbone)
    whole_fit = partial(fit, recordings, labels, procedure=procedure, backbone=embedder, fps=draft.fps, site=draft.site)
    model = whole_fit(steps=0, estimate=False, progress=job.progress)
    if draft.procedure is procedure:
        draft.model, draft.fitted_on, draft.results, draft.unfinished = model, labels, {}, whole_fit
        review(job)


def finish(job: Job) -> None:
    """Train and score the adapter, while the person looks at its timeline."""
    draft = job.visit.draft
    if whole_fit := draft.unfinished:
        with collected_notes():  # the quick fit has shown the same ones
            model = whole_fit(progress=job.progress)
        if draft.unfinished is whole_fit:
            draft.model, draft.unfinished = model, None


def review(job: Job) -> None:
    """Work out the adapter's timeline of the recording that is shown."""
    draft = job.visit.draft
    if (model := draft.model) and (recording := draft.shown):
        job.host.admit([recording], model.config.fps)
        embedder = job.host.embedder(job.visit, model.config.pin)
        draft.results[recording.name] = recognize(model, recording, backbone=embedder, progress=job.progress)


def push(job: Job, repo_id: str, public: bool, token: str) -> str:
    if (adapter := job.visit.draft.adapter) is None:
        raise AlfSurgError("Fit an adapter first.")
    if not repo_id.strip():
        raise AlfSurgError("Name the repository to push to, such as hospital/my-site.")
    url = adapter.push_to_hub(repo_id.strip(), private=not public, token=job.host.push_token(token))
    return f"Pushed {'' if public else 'privately '}to {url}"


def _add(job: Job, recordings: list[Recording]) -> None:
    draft = job.visit.draft
    job.host.admit([*job.visit.recordings, *recordings])
    for recording in recordings:
        draft.add(recording)
    draft.shown = recordings[0]
