"""The Teach tab's controls. What they do is in `teaching`."""

from typing import get_args

import gradio as gr

from alf_surg.app import teaching
from alf_surg.app.built_in import SAMPLE_BACKBONE
from alf_surg.app.desk import Desk, Updates, panel, render
from alf_surg.app.guards import upload_box
from alf_surg.app.host import Host
from alf_surg.app.visit import Visit, Visits
from alf_surg.core.procedure import BUILT_IN
from alf_surg.hub.card import exposure
from alf_surg.labels.options import Unit
from alf_surg.report.colours import phase_colours

OWN = "your own phases"
# The page's script sends its clicks here, as this component's `edit` and `apply` events.
RELAY = "window.alfSurg = {edit: click => trigger('edit', click), review: () => trigger('apply')};"


def add_teach_tab(host: Host, visits: Visits, blocks: gr.Blocks) -> None:
    local = host.space is None
    with gr.Row(elem_classes="desk", elem_id="teach"):
        with gr.Column(elem_classes="side"):
            files = upload_box(gr.File, label="Recordings", file_count="multiple", height=132)
            with gr.Group(visible=local):
                path = gr.Textbox(
                    label="Or a file or folder here", placeholder="Its path", submit_btn="Open", max_lines=1
                )
            with gr.Group():
                procedure = gr.Dropdown([*BUILT_IN, OWN], value=OWN, label="Procedure", filterable=False)
            with gr.Accordion("Edit the phases", open=False) as editor:
                phases = gr.Textbox(label="Phases, one a line", lines=5)
                ordered = gr.Checkbox(True, label="This is their usual order")
                use_phases = gr.Button("Use these phases", size="sm")
            labels = upload_box(gr.UploadButton, label="Upload labels", size="md")
            fit = gr.Button("Fit", variant="primary")
            with gr.Accordion("Share on the Hub", open=False, visible=False) as share:
                privacy = panel()
                repo = gr.Textbox(label="Repository", placeholder="hospital/my-site", max_lines=1)
                hint = "Not needed if you are logged in." if local else "Your own. It is used once and not kept."
                token = gr.Textbox(label="Token", type="password", info=hint)
                public = gr.Checkbox(label="Public")
                push = gr.Button("Push", size="md")
            with gr.Accordion("Settings", open=False):
                backbone = gr.Dropdown([*host.backbones, SAMPLE_BACKBONE], label="Backbone", allow_custom_value=local)
                fps = gr.Number(1.0, label="Frames a second", step=0.25)
                site = gr.Textbox(label="Site, for the adapter's card", max_lines=1)
                rate = gr.Number(0, label="Label file: frames a second", info="0 takes it from the file or the video.")
                unit = gr.Dropdown([("as it says", ""), *get_args(Unit)], value="", label="Label file: unit of time")
                tier = gr.Textbox(label="Label file: tier or column", max_lines=1)
                start_over = gr.Button("Discard all and start over", size="sm", variant="stop")
            sample = gr.Button("Teach on the sample")
        with gr.Column(elem_classes="stage"):
            with gr.Row(elem_classes="status-row"):
                status, stop = panel(elem_classes="status"), gr.Button("Stop", size="sm", elem_classes="stop")
            shelf, player, board = panel(), panel(), panel(js_on_load=RELAY)

    def draw(visit: Visit) -> Updates:
        draft = visit.draft
        return {
            shelf: render("shelf", draft=draft),
            player: render("player", visit=visit, recording=draft.shown, teaching=True),
            board: render("board", visit=visit, draft=draft, colours=phase_colours(draft.phases)),
            privacy: render("fine", text=exposure(draft.model.config.to_dict()) if draft.model else ""),
            share: gr.update(visible=draft.adapter is not None),
            fit: "Refit" if draft.model else "Fit",
            sample: gr.update(visible=not draft.recordings),
        }

    shows_phases = [
        (procedure, _procedure_choice),
        (phases, lambda visit: "\n".join(visit.draft.phases)),
        (ordered, lambda visit: visit.draft.procedure is None or visit.draft.procedure.ordered),
    ]
    shows_all = [
        *shows_phases,
        (backbone, lambda visit: visit.draft.backbone),
        (fps, lambda visit: visit.draft.fps),
        (site, lambda visit: visit.draft.site),
    ]
    desk = Desk(host, visits, status, [shelf, player, board, privacy, share, fit, sample], draw)
    desk.on(blocks.load, lambda job: None, sets=shows_all)
    desk.on(files.upload, teaching.upload, [files], sets=[(files, lambda visit: None)])
    desk.on(path.submit, teaching.open_path, [path])
    desk.on(procedure.input, teaching.choose_procedure, [procedure], sets=shows_phases)
    procedure.input(lambda name: gr.update(open=name == OWN), procedure, editor, queue=False, api_visibility="private")
    desk.on(use_phases.click, teaching.type_phases, [phases, ordered], sets=shows_phases[:1])
    desk.on(labels.upload, teaching.upload_labels, [labels, rate, unit, tier], sets=shows_phases)
    desk.on(board.edit, teaching.edit)
    desk.on(board.apply, teaching.review, slow=True)
    fitted = desk.on(fit.click, teaching.fit_draft, [backbone, fps, site], slow=True)
    desk.on(fitted.then, teaching.finish, slow=True, unseen=True)
    desk.on(push.click, teaching.push, [repo, public, token], slow=True, sets=[(token, lambda visit: "")])
    desk.on(sample.click, teaching.use_sample, slow=True, sets=shows_all)
    desk.on(start_over.click, teaching.start_over, sets=shows_all)
    desk.stop_on(stop.click)


def _procedure_choice(visit: Visit) -> str:
    procedure = visit.draft.procedure
    return procedure.name if procedure and procedure.name in BUILT_IN else OWN
