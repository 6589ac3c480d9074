"""`shots.csv`: the support sets of a benchmark that leaves one operation out."""

import csv
from collections.abc import Sequence
from pathlib import Path

from alf_surg.core.errors import AlfSurgError
from alf_surg.corpora.corpus import Corpus
from alf_surg.corpora.shots import Shot, is_labelled

COLUMNS = "left_out,shots,seed,video,start,end,phase"

FixedShots = dict[tuple[int, int], list[Shot]]
"""Support sets by their number of shots and their seed."""


def read_fixed_shots(path: Path, folds: Sequence[Corpus]) -> dict[str, FixedShots]:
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
    if not is_labelled(shot, fold):
        raise AlfSurgError(f"{where}: labels.csv does not label that time {shot.phase!r}.")
    return shot
