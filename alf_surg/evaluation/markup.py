"""Results as Markdown, LaTeX and JSON."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import NamedTuple

from scipy.stats import ttest_rel

from alf_surg.evaluation.experiments import Experiment
from alf_surg.evaluation.scoring import ConditionScores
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


def tabulate(experiment: Experiment, results: Sequence[ConditionScores]) -> list[Table]:
    """For each corpus, the scores and then the experiment's contrasts, if there are support sets enough."""
    groups = [list(own) for _, own in groupby(results, lambda result: result.condition.benchmark)]
    tables = (table for own in groups for table in (_table(experiment.title, own), _contrasts(experiment, own)))
    return [table for table in tables if table.rows]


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


def to_records(title: str, results: Sequence[ConditionScores]) -> str:
    records = [
        {
            "corpus": result.condition.benchmark.title,
            "name": result.condition.name,
            "backbone": result.condition.backbone_name,
            "shots": result.condition.shots,
            "chunk_frames": result.condition.chunk_frames,
            "accuracy": asdict(result.accuracy),
            "f1": asdict(result.f1),
            "shortfall": result.shortfall,
            **result.record,
        }
        for result in results
    ]
    return to_json({"format_version": FORMAT_VERSION, "title": title, "results": records})


def _contrasts(experiment: Experiment, results: Sequence[ConditionScores]) -> Table:
    """Both methods had the same shots, so their difference is known far better than either's deviation suggests."""
    sets = {result.condition: result.f1_by_set for result in results if result.f1.count > 1}
    rows: dict[tuple[str, ...], list[str]] = {}
    for name, other in experiment.contrasts:
        for own in (own for own in sets if own.name == name and own._replace(name=other) in sets):
            low, high = ttest_rel(sets[own], sets[own._replace(name=other)]).confidence_interval()
            row = rows.setdefault((name, other, own.backbone_name, f"{own.chunk_frames} frames"), [])
            row.append(f"{(low + high) / 2:+.1f} ({low:+.1f} to {high:+.1f})")
    corpus = results[0].condition.benchmark.title
    caption = f"Differences in F1 on {corpus}, with 95% intervals over paired support sets."
    header = ["Method", "Less", "Backbone", "Chunk", *(f"{shots}-shot" for shots in experiment.shots)]
    return Table(caption, header, [[*key, *row] for key, row in rows.items()])


def _table(title: str, results: Sequence[ConditionScores]) -> Table:
    """A row for each method, backbone and chunk length, and two columns for each number of shots."""
    shots = sorted({result.condition.shots for result in results} - {0}) or [0]
    rows: dict[object, dict[int, ConditionScores]] = {}
    for result in results:
        rows.setdefault(result.condition._replace(shots=0), {})[result.condition.shots] = result
    firsts = [next(iter(row.values())) for row in rows.values()]
    columns = {"Method": [result.condition.learner.title for result in firsts]}
    facts = {
        "Backbone": [result.condition.backbone_name for result in firsts],
        "Chunk": [f"{frames} frames" if (frames := result.condition.chunk_frames) else "" for result in firsts],
        "Labels": [str(result.condition.learner.labels) for result in firsts],
        "Future frames": [result.condition.learner.future for result in firsts],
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


def _caption(title: str, results: Sequence[ConditionScores], facts: list[str]) -> str:
    first, sets = results[0], max(result.f1.count for result in results)
    splits = dict.fromkeys(run["split"]["name"] for run in first.record["runs"])
    split = f"leaving out each of {len(splits)} operations" if len(splits) > 1 else ", ".join(splits)
    deviation = f"mean ± deviation over {sets} support sets" if sets > 1 else "one support set"
    scope = f"{title} on {first.condition.benchmark.title} ({split}). Percent; {deviation}."
    return " ".join([scope, *facts, f"Rule: {first.record['rule']}."])


def _figure(score: Spread) -> str:
    return f"{score.mean:.1f} ± {score.std:.1f}" if score.count > 1 else f"{score.mean:.1f}"


def _latex(text: str) -> str:
    return re.sub(".", lambda sign: LATEX.get(sign[0], sign[0]), " ".join(text.split()))
