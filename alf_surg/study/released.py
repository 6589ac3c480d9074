"""Results that lie in a study's folder without its history knowing them, as all do in a folder of format 1."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bs4 import BeautifulSoup

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.labels.copies import UNFAMILIAR
from alf_surg.labels.formats import read_file
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import Row
from alf_surg.study.naming import folded
from alf_surg.study.ownership import STORE, content_of
from alf_surg.study.result import Result

RELEASED_PAGE = b"<!doctype html>\n<!-- alf-surg report -->"


def stray_results(folder: Path, known: set[str]) -> Iterator[tuple[str, Result]]:
    """The tables that are named after their one video and have a page or a confidence, with what the model said."""
    for table in sorted(folder.rglob("*.csv")):
        name = table.relative_to(folder).as_posix().removesuffix(".csv")
        if folded(name) in known or not table.is_file() or _in_another_folder(table, folder):
            continue
        has_page = content_of(table.with_suffix(".html")).startswith(RELEASED_PAGE)
        rows: list[Row] = []
        with suppress(AlfSurgError):  # one that has a page is adopted all the same, and its fault is told later
            rows = [row for sheet in read_file(table, LabelOptions()) for row in sheet.rows]
        guessed = any(row.confidence is not None for row in rows) and all(name in row.video for row in rows)
        if has_page or guessed:
            yield name, _recover(table, rows)


def _in_another_folder(table: Path, folder: Path) -> bool:
    """Whether it lies in a hidden folder, or in a study inside this one."""
    parents = table.relative_to(folder).parents[:-1]
    return any(parent.name.startswith(".") or (folder / parent / STORE).exists() for parent in parents)


def _recover(table: Path, rows: list[Row]) -> Result:
    """What the model said. The page beside the CSV shows it unedited; without one, rows with a confidence do."""
    guesses = sorted(row for row in rows if row.confidence is not None)
    segments = tuple(Segment(row.start, row.end, row.phase, row.confidence) for row in guesses)
    unfamiliar = UNFAMILIAR.encode() in table.read_bytes()
    page = content_of(table.with_suffix(".html"))
    if not page.startswith(RELEASED_PAGE):
        return Result(Timeline("", segments, unfamiliar=unfamiliar), "unknown")

    soup = BeautifulSoup(page[page.index(b"<body>") :].decode(), "html.parser")
    written = _rows(soup, ".segments tr[data-seek]")
    ends = [row.start for row in written[1:]]
    ends += [next((row.end for row in rows if abs(row.end - last.end) <= 0.5), last.end) for last in written[-1:]]
    exact = {(round(row.start, 3), row.phase): row.confidence for row in segments}
    said = []
    for row, end in zip(written, ends, strict=True):
        confidence = exact.get((round(row.start, 3), row.phase))
        unchanged = confidence is not None and abs(min(confidence, 0.99) - (row.confidence or 0)) <= 0.0051
        said.append(Segment(row.start, end, row.phase, confidence if unchanged else row.confidence))
    header = soup.select("header .quiet")[0].get_text()
    guess = Timeline(
        video="",
        segments=tuple(said),
        phases=tuple(name.get_text() for name in soup.select(".durations bdi")),
        doubtful=tuple(_rows(soup, ".pair tr[data-seek]")),
        online="Online:" in header,
        unfamiliar=unfamiliar,
    )
    return Result(guess, header.partition("Adapter: ")[2].strip().removesuffix(".") or "unknown")


def _rows(soup: BeautifulSoup, selector: str) -> list[Segment]:
    """The page has each start exactly, each end to the second, and each confidence to a hundredth."""
    rows = []
    for row in soup.select(selector):
        end = re.findall(r"\d+", row.select(".when")[0].get_text().split()[-1])
        seconds = sum(int(part) * 60**place for place, part in enumerate(reversed(end)))
        confidence = int(row.select(".number")[-1].get_text().removesuffix("%")) / 100
        rows.append(Segment(float(str(row["data-seek"])), seconds, row.select("bdi")[0].get_text(), confidence))
    return rows
