"""`alf-surg score`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.table import Column, Table

from alf_surg.cli.console import out
from alf_surg.cli.label_options import labels_option, only_source, reads_labels
from alf_surg.labels.options import LabelOptions

if TYPE_CHECKING:
    from alf_surg.metrics.scores import Scores

OVERALL = ("Accuracy", "Precision", "Recall", "F1", "Jaccard")


@reads_labels
def score(
    results: Annotated[Path, typer.Argument(help="Predictions in any label format: a file, or a folder of them.")],
    labels: Annotated[list[Path], labels_option("The truth. It may cover more videos than the results.")],
    json: Annotated[bool, typer.Option("--json", help="Print every score as JSON.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Print every score as tables.")] = False,
    absent: Annotated[
        Literal["seen", "true", "all"],
        typer.Option(help="A video's F1 averages the phases seen in truth or prediction, the true ones, or all."),
    ] = "seen",
    fps: Annotated[float | None, typer.Option(help="Judge this many frames a second, not exact time.")] = None,
    procedure: Annotated[str | None, typer.Option(help="A built-in procedure or a file, to match names by.")] = None,
    *,
    label_options: LabelOptions,
) -> None:
    """Score predictions from any tool: accuracy and macro F1 for each video, then the mean."""
    from alf_surg.api import score as api

    truth = only_source(labels)
    assert truth, "typer requires the option"
    scores = api.score(results, truth, procedure=procedure, absent=absent, fps=fps, label_options=label_options)
    if json:
        typer.echo(scores.to_json())
        return
    _show(("Video", *OVERALL), {name: astuple(video) for name, video in scores.videos.items()})
    if full:
        _show_more(scores)
    for title, name in (("Accuracy", "accuracy"), ("F1", "f1")):
        spread = scores.over_videos[name]
        interval = f"  (95% interval over {spread.count} videos: {spread.low:.1f} to {spread.high:.1f})"
        out.print(f"{title:8} {spread.mean:6.2f}{interval if spread.count > 1 else ''}", style="bold")
    out.print(f"Rule: {scores.rule}.")


def _show_more(scores: "Scores") -> None:
    over_videos, segments = scores.over_videos.values(), scores.segments
    _show(
        ("All videos", *OVERALL),
        {
            "Mean": [spread.mean for spread in over_videos],
            "Deviation over videos": [spread.std for spread in over_videos],
            "Pooled": astuple(scores.pooled),
        },
    )
    _show(("Phase", *OVERALL[1:], "Duration error, s"), {name: astuple(one) for name, one in scores.phases.items()})
    _show(("Rule for absent phases", "F1"), {rule: [f1] for rule, f1 in scores.f1_by_rule.items()})
    _show(
        ("Segments", ""),
        {
            "Edit score": [segments.edit],
            **{f"F1@{overlap}": [f1] for overlap, f1 in segments.f1_at.items()},
            "True": [segments.true_segments],
            "Predicted": [segments.predicted_segments],
            "Boundary error, s": [segments.boundary_error],
            "Boundaries missed": [segments.boundaries_missed],
        },
    )
    if scores.relaxed:
        rows = {name: [spread.mean for spread in vars(relaxed).values()] for name, relaxed in scores.relaxed.items()}
        _show(("Cholec80's relaxed rule", "Accuracy", "Precision", "Recall", "Jaccard"), rows)


def _show(header: Sequence[str], rows: Mapping[str, Iterable[float]]) -> None:
    columns = [Column(header[0], overflow="fold"), *(Column(title, justify="right") for title in header[1:])]
    table = Table(*columns, box=None, pad_edge=False)
    for name, values in rows.items():
        table.add_row(name, *map(_number, values))
    out.print(table, "")


def _number(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return "-" if math.isnan(value) else f"{value:.2f}"
