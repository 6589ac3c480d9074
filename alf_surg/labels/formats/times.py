"""Times and numbers as people type them: `12,5`, `1 234.5`, `1:02:30`, `12:30`, `2 min 5 s`, `00:01:02:12`."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from alf_surg.labels.formats.columns import UNITS
from alf_surg.labels.rows import TO_THE_END

SECONDS_IN = {"s": 1.0, "ms": 0.001, "min": 60.0, "h": 3600.0, "days": 86400.0, "frames": 1.0}
NOT_A_TIME = "is not a time. Write seconds or h:mm:ss, counted from the start of the recording"

_PLAIN = re.compile(r"\d+(\.\d{0,2}|\.\d{4,})?", re.ASCII)
_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_MARK = re.compile(r"([.,])\d+$")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' \u2019])\d{3}(\1\d{3})*(?=$|(?!\1)[.,])")
_CLOCK = re.compile(r"(\d+):([0-5]?\d)(?::([0-5]?\d))?(?:([.,]\d+)|[:;](\d\d))?", re.ASCII)
_SPELT = re.compile(r"([\d.,' ]{1,20})([a-z]+)\.? ?")
_UNIT_WORDS = {**UNITS, "m": "min"}


def plain_number(cell: str) -> float:
    """A number that groups no digits, such as a frame rate, so that a comma can only be the decimal mark."""
    if not _NUMBER.fullmatch((cell := cell.strip().replace(",", ".")).removeprefix("-")):
        raise ValueError("is not a number" if cell else "is empty")
    return float(cell)


@dataclass(frozen=True)
class Notation:
    """How one table writes its numbers, judged from all of them together."""

    decimal: str | None
    """The decimal mark, if the table shows it."""
    continental: bool
    """Whether it was saved where the comma is the decimal mark, so that a point may group thousands."""
    has_hours: bool
    """Whether some time has hours, minutes and seconds, so that `12:30` can only be minutes and seconds."""
    whole_minutes: bool
    """Whether every such time ends in `:00`, as when a spreadsheet took `25:10` for hours and minutes."""
    has_pairs: bool
    """Whether some time is written like `12:30`."""

    @classmethod
    def of(cls, cells: Iterable[str], continental: bool) -> Self:
        marks, clocks = set(), []
        for cell in cells:
            if cell.isdigit() or ("." in marks and _PLAIN.fullmatch(cell)):  # nothing new to learn from it
                continue
            if clock := _CLOCK.fullmatch(cell):
                clocks.append(clock)
            elif (mark := _DECIMAL_MARK.search(cell)) and not _EITHER_WAY.fullmatch(cell) and cell.count(mark[1]) == 1:
                marks.add(mark[1])
        return cls(
            decimal=min(marks) if len(marks) == 1 else None,
            continental=continental or len(marks) > 1,
            has_hours=any(clock[3] or clock[4] for clock in clocks),
            whole_minutes=all(clock[3] in (None, "00") and not clock[4] for clock in clocks),
            has_pairs=any(clock[3] is None for clock in clocks),
        )

    def number(self, cell: str) -> float:
        cell = unicodedata.normalize("NFKC", cell)
        if _EITHER_WAY.fullmatch(cell):
            whole, mark, rest = cell[:-4], cell[-4], cell[-3:]
            if self.decimal is None and (mark == "," or self.continental):
                raise ValueError(f"could be {whole}{rest} or about {whole}. Write {whole}{rest}, or else {cell}0")
            return float(f"{whole}.{rest}" if mark == (self.decimal or ".") else whole + rest)
        if grouped := _GROUPED.match(cell):
            cell = grouped[0].replace(grouped[1], "") + cell[grouped.end() :]
        if not _NUMBER.fullmatch(cell := cell.replace(",", ".")):
            raise ValueError(NOT_A_TIME)
        return float(cell)

    def time(self, cell: str, unit: str | None, rate: float | None) -> float:
        """Seconds, or frames if that is the unit. A `ValueError` ends a sentence that begins with the cell."""
        scale = SECONDS_IN.get(unit or "s")
        if scale and _PLAIN.fullmatch(cell):
            return float(cell) * scale
        cell = unicodedata.normalize("NFKC", cell).lower()
        if not cell:
            raise ValueError("is empty")
        if cell == "end":
            return TO_THE_END
        if unit == "frames" and self.decimal is None and _EITHER_WAY.fullmatch(cell):  # frames are whole
            return float(cell[:-4] + cell[-3:])
        if unit != "frames" and (clock := _CLOCK.fullmatch(cell)):
            return self._clock(clock, unit, rate)
        if unit != "frames" and cell[-1].isalpha() and not _SPELT.sub("", cell):
            return sum(self._spelt(amount, word) for amount, word in _SPELT.findall(cell))
        if (number := self.number(cell)) and not scale:
            raise ValueError(f"is not written as {unit}")
        return number * (scale or 1.0)

    def _spelt(self, amount: str, word: str) -> float:
        if _UNIT_WORDS.get(word, "frames") == "frames":
            raise ValueError(NOT_A_TIME)
        return self.number(amount.strip()) * SECONDS_IN[_UNIT_WORDS[word]]

    def _clock(self, clock: re.Match[str], unit: str | None, rate: float | None) -> float:
        first, second, third, decimals, frames = clock.groups()
        fraction = float(decimals.replace(",", ".")) if decimals else 0.0
        if frames:
            if rate is None:
                raise ValueError("ends in a count of frames. Give their rate with --rate")
            fraction = int(frames) / rate
        pair = float(first) * 60 + int(second)
        if third is None:
            return (pair + fraction) * (60 if unit in ("hh:mm", "h") else 1)
        if unit == "mm:ss" and self.whole_minutes and (not self.has_pairs or float(first) >= 24):
            return pair
        return pair * 60 + int(third) + fraction
