"""An experiment is a grid of conditions; a condition is the mean of its runs; a run fits once and predicts one fold."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from alf_surg.core.errors import warn
from alf_surg.core.pin import TEXT_BACKBONE
from alf_surg.evaluation.benchmark import PAPER_FRAMES, Benchmark
from alf_surg.evaluation.learners import BASELINES, CONTROLS, HALF_GATES, LEARNERS, SETTINGS
from alf_surg.evaluation.task import Encoder, Learner, Supervision

RESNET = "microsoft/resnet-50"
SURGVLP = ("surgvlp",)
PARTS = (*HALF_GATES, "untrained", "unwhitened")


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
    """A name in `evaluation.plots.PLOTS`."""
    contrasts: tuple[tuple[str, str], ...] = ()
    """Pairs of methods, for a table of how much better the first is."""


@dataclass(frozen=True)
class Budget:
    """How much of each condition is run. Whatever falls short of the full protocol is marked in its row."""

    support_sets: int = 3
    folds: int | None = None
    encoder_steps: int | None = None
    resnet: str = RESNET
    """The encoder that the fully supervised baseline starts from."""


class Condition(NamedTuple):
    """What does not matter to a method is left empty, so that it is run once."""

    benchmark: str
    backbone: str
    name: str
    shots: int
    chunk_frames: int

    @property
    def learner(self) -> Learner:
        return LEARNERS[self.name]


class Run(NamedTuple):
    condition: Condition
    fold: int
    seed: int


def conditions_of(experiment: Experiment, benchmark: Benchmark, budget: Budget) -> list[Condition]:
    """In the order of a table's rows."""
    if too_long := [frames for frames in experiment.chunks if not benchmark.holds(frames)]:
        warn(
            f"{benchmark.title}: its fixed shots are too short for chunks of {too_long[0]} frames, which are left out."
        )
    sizes = list(product([frames for frames in experiment.chunks if frames not in too_long], experiment.shots))
    return [
        Condition(benchmark.title, backbone, name, shots, frames)
        for name in experiment.methods
        for backbone in _backbones(LEARNERS[name], experiment, budget)
        for frames, shots in (sizes if LEARNERS[name].takes_shots else [(0, 0)])
    ]


def runs_of(condition: Condition, benchmark: Benchmark, budget: Budget) -> Iterator[Run]:
    seeds = range(budget.support_sets if condition.learner.takes_shots else 1)
    return (Run(condition, fold, seed) for seed in seeds for fold in range(len(benchmark.folds[: budget.folds])))


def _backbones(learner: Learner, experiment: Experiment, budget: Budget) -> tuple[str, ...]:
    if learner.encoder is Encoder.NONE:
        return ("",)
    if learner.labels is Supervision.ALL:
        return (budget.resnet,)
    return (*(experiment.zero_shot_backbones if learner.labels is Supervision.NONE else ()), *experiment.backbones)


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
        "Gates, training and whitening", ("paper", *PARTS), SURGVLP, contrasts=tuple((name, "paper") for name in PARTS)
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
