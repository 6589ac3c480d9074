"""Results as Markdown, LaTeX and JSON."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

from alf_surg.evaluation.results import Result
from alf_surg.hub.card import as_text
from alf_surg.metrics.scores import to_json
from alf_surg.metrics.spread import Spread

FORMAT_VERSION = 1
LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
}


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]


def tabulate(title: str, results: Sequence[Result]) -> list[Table]:
    """One table a corpus: a row for each method, backbone and chunk length, and two columns a number of shots."""
    studies = dict.fromkeys(result.cell.study for result in results)
    return [_table(title, [result for result in results if result.cell.study == study]) for study in studies]


def to_markdown(tables: Sequence[Table]) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(as_text, cells))} |"

    blocks = (
        [as_text(caption), "", line(header), "|---" * len(header) + "|", *map(line, rows), ""]
        for caption, header, rows in tables
    )
    return "\n".join(text for block in blocks for text in block)


def to_latex(tables: Sequence[Table]) -> str:
    """Needs the booktabs and graphicx packages."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(f"{{{_latex(cell)}}}" if cell.startswith("[") else _latex(cell) for cell in cells) + r" \\"

    blocks = (
        [
            rf"\begin{{table*}}\centering\caption{{{_latex(caption)}}}",
            rf"\resizebox{{\linewidth}}{{!}}{{\begin{{tabular}}{{{'l' * len(header)}}}",
            *(r"\toprule", line(header), r"\midrule", *map(line, rows), r"\bottomrule"),
            r"\end{tabular}}\end{table*}",
            "",
        ]
        for caption, header, rows in tables
    )
    return "\n".join(text for block in blocks for text in block)


def to_records(title: str, results: Sequence[Result]) -> str:
    records = [
        {
            "corpus": result.cell.study,
            "name": result.cell.name,
            "backbone": result.backbone,
            "shots": result.cell.shots,
            "chunk_frames": result.cell.chunk_frames,
            "accuracy": asdict(result.accuracy),
            "f1": asdict(result.f1),
            "shortfall": result.shortfall,
            **result.record,
        }
        for result in results
    ]
    return to_json({"format_version": FORMAT_VERSION, "title": title, "results": records})


def _table(title: str, results: Sequence[Result]) -> Table:
    shots = sorted({result.cell.shots for result in results} - {0}) or [0]
    rows: dict[object, dict[int, Result]] = {}
    for result in results:
        rows.setdefault(result.cell._replace(shots=0), {})[result.cell.shots] = result
    firsts = [next(iter(row.values())) for row in rows.values()]
    columns = {"Method": [result.cell.method.title for result in firsts]}
    facts = {
        "Backbone": [result.backbone for result in firsts],
        "Chunk": [f"{frames} frames" if (frames := result.cell.chunk_frames) else "" for result in firsts],
        "Labels": [str(result.cell.method.labels) for result in firsts],
        "Future frames": [result.cell.method.future for result in firsts],
    }
    # What is the same in every row is said once, in the caption.
    shared = {name: values for name, column in facts.items() if len(values := set(column) - {""}) < 2}
    columns |= {name: facts[name] for name in ("Backbone", "Chunk") if name not in shared}
    for count in shots:
        own, prefix = [row.get(count) or row[0] for row in rows.values()], f"{count}-shot " if count else ""
        columns[f"{prefix}accuracy"] = [_figure(result.accuracy) for result in own]
        columns[f"{prefix}F1"] = [_figure(result.f1) for result in own]
    columns |= {name: facts[name] for name in ("Labels", "Future frames") if name not in shared}
    if any(result.shortfall for result in firsts):
        columns["Cut short"] = [result.shortfall for result in firsts]
    caption = _caption(title, results, [f"{name}: {value}." for name, values in shared.items() for value in values])
    return Table(caption, list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


def _caption(title: str, results: Sequence[Result], facts: list[str]) -> str:
    first, sets = results[0], max(result.f1.count for result in results)
    splits = dict.fromkeys(run["split"]["name"] for run in first.record["runs"])
    split = f"leaving out each of {len(splits)} operations" if len(splits) > 1 else ", ".join(splits)
    deviation = f"mean ± deviation over {sets} support sets" if sets > 1 else "one support set"
    return " ".join(
        [f"{title} on {first.cell.study} ({split}). Percent; {deviation}.", *facts, f"Rule: {first.record['rule']}."]
    )


def _figure(score: Spread) -> str:
    return f"{score.mean:.1f} ± {score.std:.1f}" if score.count > 1 else f"{score.mean:.1f}"


def _latex(text: str) -> str:
    return re.sub(".", lambda sign: LATEX.get(sign[0], sign[0]), " ".join(text.split()))
