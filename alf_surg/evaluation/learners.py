"""Everything that `evaluate --method` takes: controls, baselines, and this toolkit's adapter with its ablations."""

from collections import ChainMap
from dataclasses import replace
from typing import Any

import numpy as np

from alf_surg.core.arrays import Indices
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import sample_times
from alf_surg.corpora.shots import as_timelines
from alf_surg.evaluation.baselines.clip_adapter import clip_adapter
from alf_surg.evaluation.baselines.probes import linear_probe, lp_text, zero_shot
from alf_surg.evaluation.baselines.proto_clip import proto_clip
from alf_surg.evaluation.baselines.supervised import supervised
from alf_surg.evaluation.baselines.tip_adapter import tip_adapter, tip_adapter_f
from alf_surg.evaluation.baselines.two_stage import two_stage
from alf_surg.evaluation.task import Encoder, Learner, Predictor, Supervision, Task
from alf_surg.model.configuration import AlfSurgConfig
from alf_surg.model.fitting import completed_config, fit_model, new_model
from alf_surg.model.modeling import AlfSurgForPhaseRecognition
from alf_surg.paper.scorer import GATES
from alf_surg.stages import FitOptions
from alf_surg.video.exclusions import PICTURE_REASONS
from alf_surg.workflow.cells import Cells
from alf_surg.workflow.hmm import HMM, forward_backward
from alf_surg.workflow.order import phase_order
from alf_surg.workflow.settings import HMMSettings

CLOCK_SPREAD = 0.2
"""How far a phase may lie from where its labels lay, as a share of the recording."""
CLOCK_WEIGHT = 50.0
"""How many independent looks at the clock a recording is worth."""


def commonest_phase(task: Task) -> Predictor:
    """This and the next never look at a picture. What they score, a method gets for free."""
    commonest = np.bincount([frame.phase for frame in task.frames(task.labels)]).argmax()
    return lambda recording: np.full(len(task.times(recording)), commonest)


def order_and_clock(task: Task) -> Predictor:
    """The whole-operation decoder with no evidence: the procedure's order, and where in their recordings shots lie."""
    places: dict[str, list[float]] = {name: [] for name in task.procedure.names}
    for shot in task.labels:
        seconds = shot.start + sample_times(shot.end - shot.start, 1)
        places[shot.phase].extend(seconds / task.recordings[shot.video].duration)
    usual, settings = np.array([np.mean(seen or [0.5]) for seen in places.values()]), HMMSettings()
    order = phase_order(task.procedure, as_timelines(task.labels).values())

    def predict(recording: Recording) -> Indices:
        cells = Cells.over(task.times(recording), recording.duration, settings)
        clock = (np.arange(cells.size) + 0.5) / cells.size
        emissions = -np.square((clock[:, None] - usual) / CLOCK_SPREAD) / 2 * CLOCK_WEIGHT / cells.size
        hmm = HMM(order, np.full(len(usual), recording.duration / len(usual)), settings.whole_cut)
        return forward_backward(emissions[:, None], hmm, cells.seconds)[0][cells.of_frame, 0].argmax(1)

    return predict


def adapter(task: Task, *, online: bool = False, **settings: Any) -> Predictor:
    """A benchmark scores every frame, so none is excluded."""
    model = fit_adapter(task, **settings)
    model.config.ignored_exclusions = list(PICTURE_REASONS)

    def predict(recording: Recording) -> Indices:
        found = model.decode(replace(task.embed(recording), excluded=()), online=online)
        return found.indices_at(task.times(recording), task.procedure.names)

    return predict


def fit_adapter(
    task: Task, *, method: str = "paper", steps: int | None = None, **settings: Any
) -> AlfSurgForPhaseRecognition:
    embedder = task.open_embedder()
    config = AlfSurgConfig(method=method, fps=task.fps, chunk_frames=task.chunk_frames, **settings)
    config, labels = completed_config(config, task.procedure, embedder), list(as_timelines(task.labels).values())
    durations = [task.recordings[one.video].duration for one in labels]
    model = new_model(config.get_method().suited(config, labels, durations, task.fps), task.seed)
    operations = task.operations(unlabeled=config.get_method().learns_from_unlabeled or model.decoder.learns)
    return fit_model(model, operations, FitOptions(embedder.embed_texts, task.seed, steps))


CONTROLS = {
    "commonest": Learner("Commonest phase", commonest_phase, labels=Supervision.ALL, encoder=Encoder.NONE),
    "clock": Learner("Order and clock, no pixels", order_and_clock, encoder=Encoder.NONE, future="the length"),
}

BASELINES = {
    "zero-shot": Learner("Zero-shot", zero_shot, labels=Supervision.NONE, needs_text=True),
    "resnet50": Learner("ResNet-50, fully supervised", supervised, labels=Supervision.ALL, encoder=Encoder.TRAINED),
    "linear-probe": Learner("Linear probe", linear_probe, labels=Supervision.VALIDATION),
    "lp-text": Learner("LP+Text", lp_text, labels=Supervision.VALIDATION, needs_text=True),
    "clip-adapter": Learner("CLIP-Adapter", clip_adapter, labels=Supervision.VALIDATION, needs_text=True),
    "tip-adapter": Learner("Tip-Adapter", tip_adapter, labels=Supervision.VALIDATION, needs_text=True),
    "tip-adapter-f": Learner("Tip-Adapter-F", tip_adapter_f, labels=Supervision.VALIDATION, needs_text=True),
    "proto-clip": Learner("Proto-CLIP", proto_clip, labels=Supervision.VALIDATION, needs_text=True),
    "2sfs": Learner("2SFS", two_stage, encoder=Encoder.TRAINED, needs_text=True),
}


def _ours(title: str, method: str = "paper", future: str = "half a chunk", **settings: Any) -> Learner:
    return Learner(title, adapter, {"method": method, **settings}, future=future, method=method)


OURS = {
    "paper": _ours("ALF-Surg"),
    "paper-online": _ours("ALF-Surg, online", future="no", online=True),
    "paper-decoded": _ours("ALF-Surg through the decoder", future="all", modules={"decoder": {"type": "HMMDecoder"}}),
    "untrained": _ours("ALF-Surg, untrained", steps=0),
    "workflow": _ours("Whole-operation model", "workflow", future="all"),
    "workflow-online": _ours("Whole-operation model, online", "workflow", future="no", online=True),
}


def _ablation(title: str, *changes: dict[str, Any]) -> Learner:
    return replace(_ours(title, **ChainMap(*changes)), needs_text=True)


# The paper's Table 2, as its section 3.2 describes it: each part is added without, then with, video-text matching.
VISUAL_ONLY = {"use_atomic_prototypes": False, "use_attention": False, "use_presence": False}
CLASS_MATCH_ONLY = {"use_atomic_matching": False}
NO_VIDEO_TEXT = {"video_text_weight": 0}
NO_EXCLUSION = {"exclusion_weight": 0}
SETTINGS = {
    "setting1": _ablation("Setting 1: visual prototypes", VISUAL_ONLY, CLASS_MATCH_ONLY, NO_VIDEO_TEXT, NO_EXCLUSION),
    "setting2": _ablation("Setting 2: 1 with video-text matching", VISUAL_ONLY, CLASS_MATCH_ONLY, NO_EXCLUSION),
    "setting3": _ablation("Setting 3: atomic prototypes", CLASS_MATCH_ONLY, NO_VIDEO_TEXT, NO_EXCLUSION),
    "setting4": _ablation("Setting 4: 3 with video-text matching", CLASS_MATCH_ONLY, NO_EXCLUSION),
    "setting5": _ablation("Setting 5: 3 with atomic matching", NO_VIDEO_TEXT, NO_EXCLUSION),
    "setting6": _ablation("Setting 6: 5 with video-text matching", NO_EXCLUSION),
    "setting7": _ablation("Setting 7: 6 with mutual exclusion"),
}
HALF_GATES = {gate: _ablation(f"{gate.title()} fixed at one half", {"fixed_gates": {gate: 0.5}}) for gate in GATES}

LEARNERS = CONTROLS | BASELINES | OURS | SETTINGS | HALF_GATES
