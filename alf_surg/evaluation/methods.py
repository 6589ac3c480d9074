"""Every method that `evaluate` knows, by the name that `--method` takes."""

from dataclasses import replace
from typing import Any

from alf_surg.evaluation.adapters import adapter
from alf_surg.evaluation.baselines.clip_adapter import clip_adapter
from alf_surg.evaluation.baselines.linear_probe import linear_probe
from alf_surg.evaluation.baselines.lp_text import lp_text
from alf_surg.evaluation.baselines.proto_clip import proto_clip
from alf_surg.evaluation.baselines.supervised import supervised
from alf_surg.evaluation.baselines.tip_adapter import tip_adapter, tip_adapter_f
from alf_surg.evaluation.baselines.two_stage import two_stage
from alf_surg.evaluation.baselines.zero_shot import zero_shot
from alf_surg.evaluation.controls import commonest_phase, order_and_clock
from alf_surg.evaluation.task import Labels, Method, Sight
from alf_surg.paper.scorer import GATES

CONTROLS = {
    "commonest": Method("Commonest phase", commonest_phase, labels=Labels.ALL, sight=Sight.NONE),
    "clock": Method("Order and clock, no pixels", order_and_clock, sight=Sight.NONE, future="the length"),
}

BASELINES = {
    "zero-shot": Method("Zero-shot", zero_shot, labels=Labels.NONE, needs_text=True),
    "resnet50": Method("ResNet-50, fully supervised", supervised, labels=Labels.ALL, sight=Sight.TRAINED),
    "linear-probe": Method("Linear probe", linear_probe, labels=Labels.VALIDATION),
    "lp-text": Method("LP+Text", lp_text, labels=Labels.VALIDATION, needs_text=True),
    "clip-adapter": Method("CLIP-Adapter", clip_adapter, labels=Labels.VALIDATION, needs_text=True),
    "tip-adapter": Method("Tip-Adapter", tip_adapter, labels=Labels.VALIDATION, needs_text=True),
    "tip-adapter-f": Method("Tip-Adapter-F", tip_adapter_f, labels=Labels.VALIDATION, needs_text=True),
    "proto-clip": Method("Proto-CLIP", proto_clip, labels=Labels.VALIDATION, needs_text=True),
    "2sfs": Method("2SFS", two_stage, sight=Sight.TRAINED, needs_text=True),
}

PAPER = Method("ALF-Surg", adapter, future="half a chunk")
OURS = {
    "paper": PAPER,
    "paper-online": Method("ALF-Surg, online", adapter, {"online": True}),
    "paper-decoded": Method(
        "ALF-Surg through the decoder", adapter, {"modules": {"decoder": {"type": "HMMDecoder"}}}, future="all"
    ),
    "workflow": Method("Whole-operation model", adapter, {"method": "workflow"}, future="all"),
    "workflow-online": Method("Whole-operation model, online", adapter, {"method": "workflow", "online": True}),
}


def _ablation(title: str, *changes: dict[str, Any]) -> Method:
    settings = {key: value for change in changes for key, value in change.items()}
    return replace(PAPER, title=title, settings=settings, needs_text=True)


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

METHODS = CONTROLS | BASELINES | OURS | SETTINGS | HALF_GATES
