"""An experiment is a grid of conditions; a condition is the mean of its runs; a run fits once and predicts one fold."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import PurePath
from typing import NamedTuple

from alf_surg.core.errors import warn
from alf_surg.core.pin import TEXT_BACKBONE
from alf_surg.corpora.corpus import Corpus
from alf_surg.evaluation.benchmark import PAPER_FRAMES, Benchmark
from alf_surg.evaluation.learners import BASELINES, CONTROLS, HALF_GATES, LEARNERS, SETTINGS
from alf_surg.evaluation.task import Encoder, Learner, Supervision

RESNET = "microsoft/resnet-50"
SURGVLP = ("surgvlp",)
PARTS = (*HALF_GATES, "untrained")


@dataclass(frozen=True)
class Experiment:
    """One table, and perhaps a figure."""

    title: str
    methods: tuple[str, ...]
    backbones: tuple[str, ...] = (TEXT_BACKBONE,)
    shots: tuple[int, ...] = (1, 4, 8)
    chunks: tuple[int, ...] = (PAPER_FRAMES,)
    zero_shot_backbones: tuple[str, ...] = ()
    """More backbones for the zero-shot row alone."""
    figure: str = ""
    """A method of `Plots`."""
    contrasts: tuple[tuple[str, str], ...] = ()
    """Pairs of methods, for a table of how much better the first is."""


class Condition(NamedTuple):
    """What does not matter to a method is left empty, so that it is run once."""

    benchmark: Benchmark
    backbone: str
    name: str
    shots: int
    chunk_frames: int

    @property
    def learner(self) -> Learner:
        return LEARNERS[self.name]

    @property
    def backbone_name(self) -> str:
        return PurePath(self.backbone).name

    def runs(self, support_sets: int, folds: int | None) -> Iterator["Run"]:
        seeds = range(support_sets if self.learner.takes_shots else 1)
        return (Run(self, fold, seed) for seed in seeds for fold in range(len(self.benchmark.folds[:folds])))


class Run(NamedTuple):
    condition: Condition
    fold: int
    seed: int

    @property
    def corpus(self) -> Corpus:
        return self.condition.benchmark.folds[self.fold]


def conditions_of(experiment: Experiment, benchmark: Benchmark, resnet: str) -> Iterator[Condition]:
    """In the order of a table's rows. `resnet` is the encoder that the fully supervised baseline starts from."""
    if too_long := [frames for frames in experiment.chunks if not benchmark.holds(frames)]:
        warn(f"{benchmark.title}: its shots are too short for chunks of {too_long[0]} frames, which are left out.")
    sizes = list(product([frames for frames in experiment.chunks if frames not in too_long], experiment.shots))
    special = {Supervision.ALL: (resnet,), Supervision.NONE: experiment.zero_shot_backbones + experiment.backbones}
    for name in experiment.methods:
        learner = LEARNERS[name]
        backbones = ("",) if learner.encoder is Encoder.NONE else special.get(learner.labels, experiment.backbones)
        for backbone, (frames, shots) in product(backbones, sizes if learner.takes_shots else [(0, 0)]):
            yield Condition(benchmark, backbone, name, shots, frames)


# The paper's tables and figures, with the paper's backbones.
PRESETS = {
    "table1": Experiment(
        "Baselines (the paper's Table 1)",
        (*CONTROLS, *BASELINES, "paper", "paper-decoded", "workflow"),
        SURGVLP,
        zero_shot_backbones=("openai/clip-vit-base-patch16",),
    ),
    "table2": Experiment(
        "Ablations (the paper's Table 2)",
        tuple(SETTINGS),
        SURGVLP,
        contrasts=tuple((f"setting{a}", f"setting{b}") for a, b in ("31", "53", "21", "43", "65", "76", "71")),
    ),
    "table3": Experiment("Chunk length (the paper's Table 3)", ("paper",), SURGVLP, chunks=(4, 8, 16)),
    "gates": Experiment(
        "Gates and training", ("paper", *PARTS), SURGVLP, contrasts=tuple((name, "paper") for name in PARTS)
    ),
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
