"""What is evaluated on: a corpus's official split or a folder left one operation out, and the shots of each."""

import csv
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import BUILT_IN, Procedure
from alf_surg.corpora.corpus import Corpus
from alf_surg.corpora.load import LAYOUTS, load_corpus
from alf_surg.corpora.shots import Shot, draw_shots, is_labeled
from alf_surg.corpora.site import load_site

PAPER_FRAMES = 8
OTHER_SEEDS = 10_000
"""Added to a seed to draw validation shots that are not another run's support set."""
COLUMNS = "left_out,shots,seed,video,start,end,phase"

FixedShots = dict[tuple[int, int], list[Shot]]
"""Support sets by their number of shots and their seed."""


@dataclass(frozen=True, eq=False)
class Benchmark:
    """Every method meets the same folds and the same shots."""

    title: str
    folds: tuple[Corpus, ...]
    fps: float = 1.0
    fixed: Mapping[str, FixedShots] = field(default_factory=dict, repr=False)
    """Support sets by a fold's `split`. Without any, they are drawn."""

    def holds(self, frames: int) -> bool:
        """Whether its shots are long enough for chunks of that many frames."""
        return not self.fixed or frames <= round(_longest(self.fixed) * self.fps)

    def support(self, fold: Corpus, shots: int, frames: int, seed: int) -> list[Shot]:
        if not self.fixed:
            return draw_shots(fold, shots, frames=frames, fps=self.fps, seed=seed)
        if (shots, seed) not in self.fixed.get(fold.split, {}):
            raise AlfSurgError(f"{self.title}: shots.csv has no set of {shots} shots with seed {seed} {fold.split}.")
        return [self._middle(shot, frames) for shot in self.fixed[fold.split][shots, seed]]

    def validation(self, fold: Corpus, shots: int, frames: int, seed: int) -> list[Shot]:
        """As many shots again: from the validation operations or, if there are none, from the training ones."""
        if self.fixed:
            seeds = sorted(other for count, other in self.fixed[fold.split] if count == shots)
            return self.support(fold, shots, frames, seeds[(seeds.index(seed) + 1) % len(seeds)])
        source = replace(fold, splits={"train": fold.splits.get("validation", fold.splits["train"])})
        return self.support(source, shots, frames, seed + OTHER_SEEDS)

    def _middle(self, shot: Shot, frames: int) -> Shot:
        start = shot.start + max(0, round((shot.end - shot.start) * self.fps) - frames) // 2 / self.fps
        return shot._replace(start=start, end=min(shot.end, start + frames / self.fps))


def open_benchmark(
    source: str | os.PathLike[str] | Corpus, procedure: Procedure | None = None, fps: float | None = None
) -> Benchmark:
    """From `NAME=FOLDER[,labels=FOLDER][,split=NAME][,phases=all]`, a folder of your own, or a loaded corpus."""
    if isinstance(source, Corpus):
        return Benchmark(source.name, _folds(source), fps or 1.0)
    if Path(source).is_dir():
        return _folder(Path(source), procedure, fps)
    named, *options = re.split(r",(?=(?:labels|split|phases)=)", str(source))
    name, _, root = named.partition("=")
    if not root:
        raise AlfSurgError(f"{source}: no such folder. A public corpus is given as NAME=FOLDER: {', '.join(LAYOUTS)}.")
    chosen: dict[str, Any] = {"phases": "paper", **dict(option.split("=", 1) for option in options)}
    if "labels" in chosen:
        chosen["labels"] = Path(chosen["labels"]).expanduser()
    return open_benchmark(load_corpus(name, Path(root).expanduser(), **chosen), fps=fps)


def _folder(folder: Path, procedure: Procedure | None, fps: float | None) -> Benchmark:
    labels = folder / "labels.csv"
    if not labels.is_file():
        raise AlfSurgError(
            f"{folder}: has no labels.csv. A public corpus is given as NAME=FOLDER: {', '.join(LAYOUTS)}."
        )
    site = load_site(folder, labels=labels, procedure=procedure)
    if not procedure and (built_in := _built_in_with(site.procedure.names)):
        site = replace(site, procedure=built_in)
    if any(row.confidence is not None for timeline in site.timelines.values() for row in timeline):
        raise AlfSurgError(f"{labels}: rows with a confidence may be a model's guesses. Check them, then clear it.")
    folds = _folds(replace(site, name=folder.resolve().name))
    if not (folder / "shots.csv").is_file():
        return Benchmark(folds[0].name, folds, fps or 1.0)
    fixed = _read_shots(folder / "shots.csv", folds)
    return Benchmark(folds[0].name, folds, fps or PAPER_FRAMES / _longest(fixed), fixed)


def _built_in_with(names: tuple[str, ...]) -> Procedure | None:
    return next((each for each in map(Procedure.load, BUILT_IN.values()) if set(names) <= set(each.names)), None)


def _folds(corpus: Corpus) -> tuple[Corpus, ...]:
    """The corpus as it is split or, if it is all for training, once without each operation."""
    names = corpus.splits.get("train", ())
    if not corpus.recordings or len(names) < (1 if "test" in corpus.splits else 2):
        raise AlfSurgError(f"{corpus.name}: needs the video of at least one operation to learn from and one to test.")
    if "test" in corpus.splits:
        return (corpus,)
    splits = {name: {"train": tuple(other for other in names if other != name), "test": (name,)} for name in names}
    return tuple(replace(corpus, split=f"without {name}", splits={**corpus.splits, **splits[name]}) for name in names)


def _longest(fixed: Mapping[str, FixedShots]) -> float:
    return max(shot.end - shot.start for sets in fixed.values() for shots in sets.values() for shot in shots)


def _read_shots(path: Path, folds: Sequence[Corpus]) -> dict[str, FixedShots]:
    """The sets of each fold, by its `split`. Rows that leave out no fold's test operation are passed over."""
    by_test = {name: fold for fold in folds for name in fold.splits["test"] if len(fold.splits["test"]) == 1}
    sets: dict[str, FixedShots] = {}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        for line, row in enumerate(csv.DictReader(file, restval=""), start=2):
            try:
                left_out, key = row["left_out"], (int(row["shots"]), int(row["seed"]))
                shot = Shot(row["video"], float(row["start"]), float(row["end"]), row["phase"])
            except (KeyError, ValueError):
                raise AlfSurgError(f"{path}, line {line}: is not a row of {COLUMNS}.") from None
            if fold := by_test.get(left_out):
                sets.setdefault(fold.split, {}).setdefault(key, []).append(_checked(shot, fold, f"{path}, line {line}"))
    if not sets:
        raise AlfSurgError(f"{path}: no row's left_out is one of the labelled videos.")
    return sets


def _checked(shot: Shot, fold: Corpus, where: str) -> Shot:
    if shot.video not in fold.splits["train"]:
        raise AlfSurgError(f"{where}: {shot.video} is not among the training operations {fold.split}.")
    shot = shot._replace(phase=fold.procedure.find(shot.phase) or shot.phase)
    if not is_labeled(shot, fold):
        raise AlfSurgError(f"{where}: labels.csv does not label that time {shot.phase!r}.")
    return shot
