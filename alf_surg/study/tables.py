"""A study's three tables, in seconds. Each covers every recording, and says why one is left out."""

from collections.abc import Iterable, Mapping, Sequence

from alf_surg.labels.cells import csv_text
from alf_surg.report.durations import Duration, excluded_seconds
from alf_surg.study.case import Case
from alf_surg.study.comparison import Summary
from alf_surg.study.groups import Groups

Cells = Sequence[str | float | None]
ABSENT = Duration(0.0, 0.0, (0.0, 0.0))


def has_durations(case: Case) -> bool:
    """Whether there are durations to show, even if they do not count."""
    return not case.problem and (case.result is not None or not case.left_out)


def wide_table(cases: Sequence[Case], unread: Mapping[str, str], phases: Sequence[str]) -> str:
    """A row a recording and a column a phase. The last two columns are there only if they have something to say."""
    rows: list[Cells] = []
    for case in cases:
        timeline, known = case.timeline, has_durations(case)
        figures = [
            case.duration,
            sum(row.duration for row in timeline.doubtful),
            "yes" if timeline.unfamiliar else "no",
        ]
        figures += [case.durations.get(phase, ABSENT).seconds for phase in phases]
        figures += [sum(excluded_seconds(timeline).values())]
        rows.append([case.name, *(figure if known else None for figure in figures), case.left_out])
    rows += [[name, *[None] * (len(phases) + 4), why] for name, why in unread.items()]
    header = ["video", "total_seconds", "doubtful_seconds", "unfamiliar", *phases, "excluded_seconds", "left_out"]
    kept = [place for place in range(len(header)) if place < len(header) - 2 or any(row[place] for row in rows)]
    return csv_text([row[place] for place in kept] for row in (header, *rows))


def tidy_table(cases: Sequence[Case], unread: Mapping[str, str], phases: Sequence[str], groups: Groups | None) -> str:
    """A row for each phase of each recording."""
    rows: list[Cells] = [("video", "group", "phase", "duration", "low", "high", "checked", "left_out")]
    for case in cases:
        group = groups.of.get(case.name) if groups else None
        for phase in phases if has_durations(case) else ():
            seconds, checked, interval = case.durations.get(phase, ABSENT)
            rows.append((case.name, group, phase, seconds, *(interval or (None, None)), checked, case.left_out))
        if not has_durations(case):
            rows.append((case.name, group, *[None] * 5, case.left_out))
    return csv_text([*rows, *((name, *[None] * 6, why) for name, why in unread.items())])


def comparison_table(measures: Mapping[str, Iterable[Summary]]) -> str:
    """A row for each phase in each group."""
    header = ("phase", "group", "recordings", "lower_quartile", "median", "upper_quartile", "difference", "low", "high")
    rows: list[Cells] = [
        (phase, each.group, len(each.seconds), *each.quartiles, each.difference, *(each.interval or (None, None)))
        for phase, summaries in measures.items()
        for each in summaries
    ]
    return csv_text([header, *rows])
