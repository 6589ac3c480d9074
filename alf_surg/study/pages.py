"""Bringing a study's pages and tables up to date. No model is loaded."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from alf_surg import __version__
from alf_surg.core.atomic import atomic_path, write_text
from alf_surg.core.errors import AlfSurgError, FileError, warn
from alf_surg.core.procedure import Procedure
from alf_surg.report.colors import phase_colors
from alf_surg.report.html import PAGES
from alf_surg.report.page import CASE_MARK, Pictures, render_report
from alf_surg.study import tables
from alf_surg.study.case import Case
from alf_surg.study.comparison import Summary, compare
from alf_surg.study.groups import Groups, read_groups
from alf_surg.study.naming import folded, numbered
from alf_surg.study.outliers import unusual
from alf_surg.study.ownership import Receipts, content_of
from alf_surg.study.spans import spans_of
from alf_surg.study.store import holding
from alf_surg.study.study import Study

TO_REVIEW = 10


class Report(NamedTuple):
    page: Path
    tables: list[Path]
    measures: dict[str, list[Summary]]
    """For each phase and for their sum, the figures of each group; without groups, of one with no name."""
    left_out: dict[str, str]
    """Why a recording does not count in those figures, by its name."""


def set_grouping(study: Study, cases: Path | None, by: str | None) -> None:
    """Name the table and the column that the pages compare by from now on. An empty column ends the comparison."""
    setting = study.store / "groups.json"
    if by == "":
        return setting.unlink(missing_ok=True)
    if cases is None and not setting.exists():
        raise AlfSurgError(f"--by {by} needs --cases, a table with a row a recording and that column.")
    table = cases or study.folder / json.loads(setting.read_bytes())["cases"]
    column = read_groups(table, by, study.cases()).column
    place, home = table.resolve(), study.folder.resolve()
    fields = {"cases": str(place.relative_to(home) if place.is_relative_to(home) else place), "by": column}
    return write_text(setting, json.dumps(fields))


def write_pages(study: Study) -> Report:
    """The study's page and tables, and the page of each recording that has changed. Labelling need not wait for it."""
    with holding(FileLock(study.store / "pages.lock")):
        with study.locked():
            cases, unread, procedure = study.cases(), study.unread(), study.procedure
        for case in cases:
            try:
                write_case_page(study, case)
            except FileError as error:
                warn(str(error))
        return _write_overview(study, cases, unread, procedure)


def _write_overview(study: Study, cases: list[Case], unread: dict[str, str], procedure: Procedure | None) -> Report:
    names = [*(procedure.names if procedure else ()), *(phase for case in cases for phase in case.durations)]
    phases, groups = list(dict.fromkeys(names)), _groups(study, cases)
    left_out = {case.name: case.left_out for case in cases if case.left_out} | unread
    counted = [case for case in cases if not case.left_out]
    members = {"": counted}
    if groups:
        members = {group: [] for group in groups.of.values()}
        for case in counted:
            if case.name in groups.of:
                members[groups.of[case.name]].append(case)
            else:
                left_out[case.name] = f"Has no {groups.column} in the table of cases."
    measures = compare(members, phases)

    texts = {
        "durations.csv": tables.wide_table(cases, unread, phases),
        "phases.csv": tables.tidy_table(cases, unread, phases, groups),
        "comparison.csv": tables.comparison_table(measures) if groups else "",
    }
    paths = {name: _free_path(study, name, cases) for name in (*texts, "index.html")}
    doubted = [case for case in cases if tables.has_durations(case) and (case.open_seconds >= 1 or _strange(case))]
    texts["index.html"] = PAGES.get_template("overview.html").render(
        cases=list(filter(tables.has_durations, cases)),
        counted=sum(map(len, members.values())),
        left_out=left_out,
        colors=phase_colors(phases),
        groups=groups,
        members=members,
        measures=measures,
        to_review=sorted(doubted, key=lambda case: (not _strange(case), -case.open_seconds))[:TO_REVIEW],
        unusual=unusual(counted, procedure),
        tables=[paths[name].name for name, text in texts.items() if text],
    )
    for name, text in texts.items():
        if text:
            Receipts(study.folder, paths[name].name).write(paths[name], text)
        else:
            paths[name].unlink(missing_ok=True)
    page = paths.pop("index.html")
    return Report(page, [path for name, path in paths.items() if texts[name]], measures, left_out)


def write_case_page(study: Study, case: Case, pictures: Pictures | None = None, *, afresh: bool = False) -> None:
    """A page that is up to date stays, with its pictures. One with pictures is for its owner alone to read."""
    files = study.files(case.id)
    if not tables.has_durations(case):
        return files.page.unlink(missing_ok=True) if files.is_ours(files.page) else None
    facts = [__version__, case.name, case.duration, case.timeline.phases, spans_of(case.labels)]
    stamp = hashlib.sha256(ascii(facts).encode() + content_of(files.result)).hexdigest()[:16]
    if not afresh and content_of(files.page).startswith(CASE_MARK + stamp.encode()):
        return None
    if not files.is_ours(files.page):
        raise FileError(f"{files.page}: is not this recording's report, so it stays. Move it, or pass --overwrite.")
    curve = case.result.curve if case.result else ()
    text = render_report(
        case.timeline, pictures=pictures, adapter=case.adapter, duration=case.duration, curve=curve, stamp=stamp
    )
    with atomic_path(files.page) as draft:
        draft.touch(0o666 if pictures is None else 0o600)
        draft.write_bytes(text.encode())
    return None


def _strange(case: Case) -> bool:
    return case.timeline.unfamiliar and bool(case.left_out)


def _groups(study: Study, cases: Sequence[Case]) -> Groups | None:
    if not (setting := json.loads(content_of(study.store / "groups.json") or "{}")):
        return None
    try:
        return read_groups(study.folder / setting["cases"], setting["by"], cases)
    except AlfSurgError as error:
        warn(f"{error} So no groups are compared.")
        return None


def _free_path(study: Study, name: str, cases: Sequence[Case]) -> Path:
    """That name in the study's folder, or its first numbered namesake that is no recording's and nobody else's."""
    wanted, taken = study.folder / name, {folded(case.name) for case in cases}
    free = (wanted.with_stem(stem) for stem in numbered(wanted.stem) if stem not in taken)
    return next(
        path for path in free if not path.exists() or Receipts(study.folder, path.name).is_ours(content_of(path))
    )
