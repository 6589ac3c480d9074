"""The Recognise tab: a recording and an adapter in, a timeline out."""

from dataclasses import asdict
from typing import Any

import gradio as gr

from alf_surg.api.recognize import recognize
from alf_surg.app.built_in import SAMPLE_ADAPTER
from alf_surg.app.desk import Desk, Job, Stopped, Updates, panel, render, visit_key
from alf_surg.app.guards import upload_box
from alf_surg.app.host import Host
from alf_surg.app.visit import Visit, Visits
from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.recording import Recording
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition
from alf_surg.video.find import find_recording
from alf_surg.video.parts import video_recording

TAUGHT = "The adapter from Teach"


def upload(job: Job, file: str) -> None:
    _show(job, video_recording(job.visit.adopt(file)))


def open_path(job: Job, path: str) -> None:
    recording, *others = job.host.open_path(path)
    if others:
        raise AlfSurgError(f"{path}: holds {len(others) + 1} recordings. Name one, or give all to `alf-surg predict`.")
    _show(job, recording)


def find_shared(job: Job) -> str:
    job.visit.shared = job.host.shared_adapters()
    return f"Shared adapters found on the Hub: {len(job.visit.shared)}. The adapter list now offers them."


def run(job: Job, adapter: str, online: bool) -> None:
    if (recording := job.visit.recording) is None:
        raise AlfSurgError("Add a recording first.")
    job.visit.timeline = None
    job.progress("Loading the adapter", 0, 1)
    _recognise(job, _model(job, adapter.strip()), recording, online)


def run_sample(job: Job) -> str:
    _show(job, recording := find_recording(job.host.built_in.sample(job.progress).unseen))
    _recognise(job, job.host.built_in.adapter(job.progress), recording)
    return "This operation is synthetic. Its adapter was taught from clips of three others, and has not seen it."


def _recognise(job: Job, model: AlfSurgForPhaseRecognition, recording: Recording, online: bool = False) -> None:
    visit = job.visit
    job.host.admit([recording], model.config.fps)
    backbone = job.host.embedder(visit, model.config.pin)
    timeline = recognize(model, recording, online=online, backbone=backbone, progress=job.progress)
    if visit.recording is recording:
        visit.timeline, visit.made_by = timeline, model.config.summary


def _show(job: Job, recording: Recording) -> None:
    job.host.admit([*job.visit.draft.recordings.values(), recording])
    job.visit.recording, job.visit.timeline = recording, None


def _model(job: Job, name: str) -> AlfSurgForPhaseRecognition:
    if name == SAMPLE_ADAPTER:
        warn("The sample's adapter knows synthetic video only. On a real recording its phases mean nothing.")
        return job.host.built_in.adapter(job.progress)
    if name == TAUGHT and job.visit.draft.model:
        return job.visit.draft.model
    if name in ("", TAUGHT):
        raise AlfSurgError("Choose an adapter, or make one under Teach.")
    return job.host.adapter(name)


def add_recognise_tab(host: Host, visits: Visits, blocks: gr.Blocks, tab: gr.Tab) -> None:
    local = host.space is None
    with gr.Row(elem_classes="desk", elem_id="recognise"):
        with gr.Column(elem_classes="side"):
            file = upload_box(gr.File, label="Recording", height=132)
            with gr.Group(visible=local):
                path = gr.Textbox(
                    label="Or a file on this machine", placeholder="Its path", submit_btn="Open", max_lines=1
                )
            with gr.Group():
                adapter = gr.Dropdown(
                    [*host.adapters, SAMPLE_ADAPTER],
                    value=next(iter(host.adapters), None),
                    allow_custom_value=True,
                    label="Adapter",
                    info="Choose one, or type a folder or a Hub id."
                    if local
                    else "Choose one, or type a public Hub id.",
                )
                online = gr.Checkbox(label="Online: use the past alone")
                shared = gr.Button("Find shared adapters", size="sm")
            go = gr.Button("Recognise", variant="primary")
            sample = gr.Button("Try the sample")
        with gr.Column(elem_classes="stage"):
            with gr.Row(elem_classes="status-row"):
                status, stop = panel(elem_classes="status"), gr.Button("Stop", size="sm", elem_classes="stop")
            player, result = panel(), panel()

    def draw(visit: Visit) -> Updates:
        return {
            player: render("player", visit=visit, recording=visit.recording, teaching=False),
            result: render("result", visit=visit, timeline=visit.timeline),
        }

    def choices(visit: Visit) -> Any:
        taught = [TAUGHT] if visit.draft.model else []
        return gr.update(choices=list(dict.fromkeys([*taught, *host.adapters, *visit.shared, SAMPLE_ADAPTER])))

    desk = Desk(host, visits, status, [player, result], draw)
    desk.on(blocks.load, lambda job: None, sets=[(adapter, choices)])
    desk.on(tab.select, lambda job: None, sets=[(adapter, choices)])
    desk.on(file.upload, upload, [file], sets=[(file, lambda visit: None)])
    desk.on(path.submit, open_path, [path])
    desk.on(shared.click, find_shared, slow=True, sets=[(adapter, choices)])
    desk.on(go.click, run, [adapter, online], slow=True)
    desk.on(sample.click, run_sample, slow=True)
    desk.stop_on(stop.click)


def add_endpoint(host: Host, visits: Visits) -> None:
    """`/recognise`, for `gradio_client`."""

    def recognise(video: str | None, adapter: str, online: bool, request: gr.Request) -> dict[str, Any]:
        """The timeline of an uploaded video; with no video, of the synthetic sample."""
        visit = visits.get(visit_key(host, request))
        job = Job(host, visit, gr.Progress(), gr.EventData(None, None))
        try:
            if video:
                upload(job, video)
                run(job, adapter or "", online)
            else:
                run_sample(job)
            return {key: value for key, value in asdict(visit.timeline).items() if key != "detail"}  # type: ignore[arg-type]
        except (AlfSurgError, Stopped) as error:
            raise gr.Error(visit.without_paths(str(error)), print_exception=False) from None
        finally:
            visit.recording = visit.timeline = None
            visit.tidy()

    with gr.Row(visible=False):
        inputs = [upload_box(gr.File), gr.Textbox(SAMPLE_ADAPTER), gr.Checkbox(False)]
        gr.Button().click(recognise, inputs, gr.JSON(), concurrency_id="slow")
