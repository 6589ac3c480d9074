"""The paper's tables and figures, with the paper's backbones."""

from alf_surg.evaluation.grid import Experiment
from alf_surg.evaluation.methods import BASELINES, CONTROLS, HALF_GATES, SETTINGS

SURGVLP = ("surgvlp",)

PRESETS = {
    "table1": Experiment(
        "Baselines (the paper's Table 1)",
        (*CONTROLS, *BASELINES, "paper", "workflow"),
        SURGVLP,
        zero_shot_backbones=("openai/clip-vit-base-patch16",),
    ),
    "table2": Experiment("Ablations (the paper's Table 2)", tuple(SETTINGS), SURGVLP),
    "table3": Experiment("Chunk length (the paper's Table 3)", ("paper",), SURGVLP, chunks=(4, 8, 16)),
    "gates": Experiment("Each gate fixed at one half", ("paper", *HALF_GATES), SURGVLP),
    "figure5": Experiment(
        "Backbones (the paper's Figure 5)",
        ("zero-shot", "paper", "workflow"),
        ("surgvlp", "hecvl", "peskavlp"),
        figure="backbones",
    ),
    "figure6": Experiment("Embeddings (the paper's Figure 6)", ("paper",), SURGVLP, (8,), figure="embeddings"),
    "figure7": Experiment("Atomic matches (the paper's Figure 7)", ("paper",), SURGVLP, (8,), figure="atoms"),
    "timelines": Experiment("Timelines", ("clock", "paper", "workflow"), SURGVLP, (8,), figure="timelines"),
    "confusion": Experiment("Confusion", ("paper", "workflow"), SURGVLP, (8,), figure="confusion"),
}
