"""An experiment is a grid of cells; a cell is the mean of its runs; a run fits once and predicts one fold."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from alf_surg.core.errors import warn
from alf_surg.core.pin import TEXT_BACKBONE
from alf_surg.evaluation.methods import METHODS
from alf_surg.evaluation.studies import PAPER_FRAMES, Study
from alf_surg.evaluation.task import Labels, Method, Sight

RESNET = "microsoft/resnet-50"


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
    """A name in `evaluation.figures.FIGURES`."""


@dataclass(frozen=True)
class Budget:
    """How much of each cell is run. Whatever falls short of the full protocol is marked in its row."""

    support_sets: int = 3
    folds: int | None = None
    encoder_steps: int | None = None
    resnet: str = RESNET
    """The encoder that the fully supervised baseline starts from."""


class Cell(NamedTuple):
    """What does not matter to a method is left empty, so that it is run once."""

    study: str
    backbone: str
    name: str
    shots: int
    chunk_frames: int

    @property
    def method(self) -> Method:
        return METHODS[self.name]


class Run(NamedTuple):
    cell: Cell
    fold: int
    seed: int


def cells_of(experiment: Experiment, study: Study, budget: Budget) -> list[Cell]:
    """In the order of a table's rows."""
    if too_long := [frames for frames in experiment.chunks if not study.holds(frames)]:
        warn(f"{study.title}: its fixed shots are too short for chunks of {too_long[0]} frames, which are left out.")
    sizes = list(product([frames for frames in experiment.chunks if frames not in too_long], experiment.shots))
    return [
        Cell(study.title, backbone, name, shots, frames)
        for name in experiment.methods
        for backbone in _backbones(METHODS[name], experiment, budget)
        for frames, shots in (sizes if METHODS[name].takes_shots else [(0, 0)])
    ]


def runs_of(cell: Cell, study: Study, budget: Budget) -> Iterator[Run]:
    seeds = range(budget.support_sets if cell.method.takes_shots else 1)
    return (Run(cell, fold, seed) for seed in seeds for fold in range(len(study.folds[: budget.folds])))


def _backbones(method: Method, experiment: Experiment, budget: Budget) -> tuple[str, ...]:
    if method.sight is Sight.NONE:
        return ("",)
    if method.labels is Labels.ALL:
        return (budget.resnet,)
    return (*(experiment.zero_shot_backbones if method.labels is Labels.NONE else ()), *experiment.backbones)
