"""Results that lie in a study's folder without its history knowing them, as all do in a folder of format 1."""

import hashlib
import html
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from markupsafe import escape

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.timeline import NOT_SURGERY, Exclusion, Segment, Timeline
from alf_surg.labels.formats import read_file
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import Row
from alf_surg.labels.stamps import UNFAMILIAR
from alf_surg.labels.write import EXPORTS
from alf_surg.report.page import CASE_MARK
from alf_surg.study.case_files import CaseFiles
from alf_surg.study.history import History, Member
from alf_surg.study.naming import folded
from alf_surg.study.ownership import STORE, Receipts, content_of
from alf_surg.study.result import Result

RELEASED_PAGE = b"<!doctype html>\n<!-- alf-surg report -->"
_PAGE_ROW = re.compile(r'<tr data-seek="(.*?)".*? ([\d:]+)</td>.*?<bdi>(.*?)</bdi>.*?>(\d+)%</td>', re.DOTALL)


def adopt(folder: Path, history: History) -> None:
    """Make them recordings of the study. Whatever their files say beyond the model's rows is then an edit."""
    _claim_table(folder)
    found = {}
    for name, result in stray_results(folder, {folded(member.name) for member in history.members.values()}):
        id, member = hashlib.sha256(os.fsencode(name)).hexdigest()[:32], Member(name, None)
        files = CaseFiles(folder, id, member)
        result.save(files.result)
        files.note_shown(result.guess, 0)
        files.keep_exports([format for format in EXPORTS if b"stamp" in content_of(files.path(format))])
        found[id] = member.to_dict()
    if found:
        history.append({"recordings": found})


def stray_results(folder: Path, known: set[str]) -> Iterator[tuple[str, Result]]:
    """The tables that are named after their one video and have a page or a confidence, with what the model said."""
    for table in sorted(folder.rglob("*.csv")):
        name = table.relative_to(folder).as_posix().removesuffix(".csv")
        if folded(name) in known or not table.is_file() or _in_another_folder(table, folder):
            continue
        page = content_of(table.with_suffix(".html"))
        has_page = page.startswith((RELEASED_PAGE, CASE_MARK)) and f"<h1>{escape(name)}</h1>".encode() in page
        with table.open("rb") as file:
            if not has_page and b"confidence" not in file.read(200):
                continue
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
    excluded = tuple(Exclusion(row.start, row.end, row.reason) for row in rows if row.reason not in ("", NOT_SURGERY))
    unfamiliar = UNFAMILIAR.encode() in table.read_bytes()
    page = content_of(table.with_suffix(".html"))
    if not page.startswith(RELEASED_PAGE):
        return Result(Timeline("", segments, unfamiliar=unfamiliar, excluded=excluded), "unknown")

    header, _, body = page.decode().partition("</header>")
    summary, _, listing = body.partition("<h2>Segments</h2>")
    durations, _, doubts = summary.partition("<h2>Time in each phase</h2>")[2].partition("<h2>Doubtful")
    written = _rows(listing)
    ends = [row.start for row in written[1:]]
    ends += [next((row.end for row in rows if abs(row.end - last.end) <= 0.5), last.end) for last in written[-1:]]
    exact = {(round(row.start, 3), row.phase): row.confidence for row in segments}
    said = []
    for row, end in zip(written, ends, strict=True):
        confidence = exact.get((round(row.start, 3), row.phase))
        unchanged = confidence is not None and abs(min(confidence, 0.99) - (row.confidence or 0)) <= 0.0051
        said.append(Segment(round(row.start, 6), round(end, 6), row.phase, confidence if unchanged else row.confidence))
    guess = Timeline(
        video="",
        segments=tuple(said),
        phases=tuple(map(html.unescape, re.findall("<bdi>(.*?)</bdi>", durations))),
        doubtful=tuple(_rows(doubts)),
        online="Online: each moment" in header,
        unfamiliar=unfamiliar,
    )
    adapter = re.search(r"Adapter: (.*)\.", header)
    return Result(guess, html.unescape(adapter[1]) if adapter else "unknown")


def _rows(table: str) -> list[Segment]:
    """The page has each start exactly, each end to the second, and each confidence to a hundredth."""
    rows = []
    for start, end, phase, percent in _PAGE_ROW.findall(table):
        seconds = sum(int(part) * 60**place for place, part in enumerate(reversed(end.split(":"))))
        rows.append(Segment(float(start), seconds, html.unescape(phase.replace("<wbr>", "")), int(percent) / 100))
    return rows


def _claim_table(folder: Path) -> None:
    """In format 1, the overview holds a hash of the table of durations as it was written."""
    for page in folder.glob("index*.html"):
        if mark := re.match(rb".*\n<!-- alf-surg overview --><!-- table (\w+)", content_of(page)):
            for table in folder.glob("durations*.csv"):
                if hashlib.sha256(content_of(table)).hexdigest().encode() == mark[1]:
                    Receipts(folder, table.name).add(content_of(table))
