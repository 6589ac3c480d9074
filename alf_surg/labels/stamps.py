"""A result lies in its folder in several formats, and a surgeon corrects one of them. Which?"""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.timeline import Segment
from alf_surg.labels.rows import Row, Sheet, listed

GRID_RATE = 25
"""The frames a second of a Label Studio export, which is the coarsest in time."""
UNFAMILIAR = "This recording is unlike the ones that the adapter learnt from. Do not trust these phases."


def milliseconds(seconds: float) -> int:
    return round(round(seconds, 6) * 1000)


def frame(seconds: float) -> int:
    return round(milliseconds(seconds) * GRID_RATE / 1000)


def digest(stretches: Iterable[Segment | Row]) -> str:
    """A hash of a timeline that is the same in every export of it. Exports carry it as their stamp."""
    facts = sorted(
        (frame(each.start), frame(min(each.end, 1e9)), each.phase, each.confidence is None) for each in stretches
    )
    return hashlib.sha256(ascii([fact for fact in facts if fact[0] < fact[1]]).encode()).hexdigest()[:16]


def drop_stale(video: str, sheets: Sequence[Sheet]) -> list[Sheet]:
    """Of several files with one video's result, keep the one that was corrected. Plain label files just add up."""
    files: dict[Path, list[Sheet]] = {}
    for sheet in sorted(sheets, key=lambda sheet: sheet.path.suffix != ".csv") if len(sheets) > 1 else ():
        files.setdefault(sheet.path, []).append(sheet)
    if len(files) < 2 or not any(
        sheet.stamp or any(row.confidence is not None for row in sheet.rows) for sheet in sheets
    ):
        return list(sheets)
    versions: dict[str, Path] = {}
    for path, own in files.items():
        versions.setdefault(digest(row for sheet in own for row in sheet.rows if not row.reason), path)
    stamps = {sheet.stamp for sheet in sheets}
    corrected = [path for version, path in versions.items() if version not in stamps] or list(versions.values())
    if len(corrected) > 1:
        raise AlfSurgError(
            f"{listed(corrected)}: these are different versions of the result for {video}. Remove the ones not meant."
        )
    if len(versions) > 1:
        warn(f"{corrected[0]}: read as the corrected result for {video}; its other copies are as they were exported.")
    return files[corrected[0]]
