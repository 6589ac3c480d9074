"""MultiBypass140: 70 gastric bypasses from Bern and 70 from Strasbourg (Lavanchy et al. 2024)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from alf_surg.corpora.layout import Layout, Splits
from alf_surg.labels.formats import read_file
from alf_surg.labels.formats.multibypass import OUT_OF_BODY
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import Row, Sheet

# The validation and test operations of the five official folds. The other 40 are for training.
BERN_FOLDS = (
    ("03 12 17 25 27 28 35 49 56 69", "02 04 10 11 16 20 21 29 32 33 34 37 39 45 54 55 58 62 66 70"),
    ("12 18 25 35 36 41 44 49 67 69", "02 03 04 07 15 16 17 27 28 32 34 37 39 43 52 53 55 56 62 70"),
    ("08 18 23 36 41 44 47 48 60 67", "03 07 12 13 15 17 19 25 27 28 30 35 43 49 52 53 56 57 68 69"),
    ("05 08 22 23 31 38 47 48 51 60", "06 12 13 14 18 19 24 25 30 35 36 41 44 49 57 61 64 67 68 69"),
    ("05 22 29 31 33 38 45 51 54 58", "01 06 08 14 18 23 24 36 41 44 46 47 48 59 60 61 63 64 65 67"),
)
STRASBOURG_FOLDS = (
    ("09 20 31 33 41 43 50 55 60 61", "02 06 12 13 16 21 24 25 26 30 32 38 46 51 52 58 59 66 68 70"),
    ("05 09 33 34 36 41 42 43 60 67", "01 02 03 06 13 20 24 26 31 32 44 50 52 55 56 58 59 61 62 70"),
    ("05 08 17 34 35 36 40 42 48 67", "01 03 09 10 11 20 23 27 31 33 41 43 44 45 50 55 56 60 61 62"),
    ("04 08 15 17 35 37 39 40 48 65", "05 09 10 11 14 18 23 27 28 33 34 36 41 42 43 45 47 53 60 67"),
    ("04 12 15 25 30 37 38 39 46 65", "05 07 08 14 17 18 19 28 34 35 36 40 42 47 48 49 53 54 57 67"),
)
# The ALF-Surg paper counts 8 and 10 phases and does not list them. This reading gives both numbers: no site keeps
# the two that can come at any time, and Bern also drops the two closures that it seldom performs.
BERN_PHASES = (
    "preparation",
    "gastric_pouch_creation",
    "omentum_division",
    "gastrojejunal_anastomosis",
    "anastomosis_test",
    "jejunal_separation",
    "jejunojejunal_anastomosis",
    "disassembling",
)
STRASBOURG_PHASES = (*BERN_PHASES, "closure_petersen_space", "closure_mesenteric_defect")


def without_out_of_body(sheet: Sheet, keep_phase: bool) -> Sheet:
    """The benchmark gives the time that the camera spends outside the patient its phase. Else it is unlabelled."""
    outside = [] if keep_phase else sorted(row for row in sheet.rows if row.phase == OUT_OF_BODY)
    phases = (row for row in sheet.rows if row.phase != OUT_OF_BODY)
    return replace(sheet, rows=[piece for row in phases for piece in _around(row, outside)])


def _around(row: Row, holes: Sequence[Row]) -> Iterator[Row]:
    start = row.start
    for hole in holes:
        if hole.start < row.end and hole.end > start:
            if hole.start > start:
                yield row._replace(start=start, end=hole.start)
            start = hole.end
    if start < row.end:
        yield row._replace(start=start)


def _read(paths: list[Path]) -> list[Sheet]:
    sheets = (read_file(path, LabelOptions())[0] for path in paths)
    return [replace(sheet, rows=_whole_seconds(sheet.rows), step=1.0) for sheet in sheets]


def _whole_seconds(rows: Sequence[Row]) -> list[Row]:
    """The benchmark's rule: both ends of a stretch are rounded down."""
    return [row._replace(start=row.start // 1, end=row.end // 1) for row in rows if row.start // 1 != row.end // 1]


def _fold(prefix: str, validation: str, test: str) -> Splits:
    train = [number for index in range(70) if (number := f"{index + 1:02}") not in f"{validation} {test}".split()]
    numbers = {"train": train, "validation": validation.split(), "test": test.split()}
    return {split: tuple(prefix + number for number in own) for split, own in numbers.items()}


def _center(title: str, center: str, prefix: str, folds: Sequence[tuple[str, str]], phases: tuple[str, ...]) -> Layout:
    return Layout(
        title=title,
        procedure="gastric-bypass",
        name=prefix + "{:02}",
        operations=70,
        media=prefix + r"(\d+)",
        label_files=(prefix + r"(\d+)(?:\.mp4)?\.json",),
        expected=f"{prefix}01.mp4.json, and {prefix}01.mp4 or its frames",
        source="Clone https://github.com/CAMMA-public/MultiBypass140 for the labels; its README links the videos.",
        read=_read,
        splits={f"fold{index}": _fold(prefix, *fold) for index, fold in enumerate(folds)},
        paper_phases=phases,
        center=center,
    )


BERN = _center("BernBypass70", "bern", "BBP", BERN_FOLDS, BERN_PHASES)
STRASBOURG = _center("StrasBypass70", "strasbourg", "SBP", STRASBOURG_FOLDS, STRASBOURG_PHASES)
