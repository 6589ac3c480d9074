"""`alf-surg check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from alf_surg.cli import console
from alf_surg.cli.label_options import labels_option, only_source, reads_labels
from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.options import LabelOptions

if TYPE_CHECKING:
    from alf_surg.labels.summary import Examples, RecordingSummary

MOST_SHOWN = 20


@reads_labels
def check(
    videos: Annotated[list[Path], typer.Argument(help="Video files or folders.")],
    labels: Annotated[
        list[Path] | None, labels_option("A label file, a folder of them, or the folder of clips.")
    ] = None,
    procedure: Annotated[str | None, typer.Option(help="A built-in procedure or a file, to check names by.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write a contact sheet here (.jpg or .png). It shows patients' frames.")
    ] = None,
    pictures: Annotated[bool, typer.Option(help="Whether --out is heeded.", hidden=True)] = True,
    *,
    label_options: LabelOptions,
) -> None:
    """Look over videos and labels before a long run. It loads no model."""
    from alf_surg.api import check as api

    source = only_source(labels)
    sheet = out if pictures else None
    with console.progress_bars() as progress:
        found = api.check(
            videos, source, procedure=procedure, out=sheet, label_options=label_options, progress=progress
        )
    for summary in found.recordings:
        _show_recording(summary, labeled=bool(found.examples))
    if found.examples:
        _show_examples(found.examples)
    for note in found.notes:
        console.out.print(f"Note: {note}", style="yellow")
    if found.contact_sheet:
        console.out.print(f"Contact sheet: {found.contact_sheet}")
    if count := len(found.problems):
        first = found.errors or found.problems[:1]
        raise AlfSurgError("\n".join([*first, f"Found {count} problem{'s' * (count > 1)} in all."]))
    if doubts := sum(len(summary.doubts) for summary in found.recordings):
        console.out.print(f"The labels can be used, but look again at the {doubts} marked as doubtful.", style="yellow")
    else:
        console.out.print("No problems found.", style="green")


def _show_recording(summary: "RecordingSummary", labeled: bool) -> None:
    from alf_surg.core.timeline import clock
    from alf_surg.labels.rows import listed

    recording, segments = summary.recording, summary.labels.segments
    rate = f", {recording.rate:.5g} frames a second" if recording.rate else ""
    parts = f", in {len(recording.parts)} parts" if len(recording.parts) > 1 else ""
    console.out.print(f"{recording.name}: {clock(recording.duration)} long{rate}{parts}", style="bold")
    if segments:
        total = sum(segment.duration for segment in segments)
        span = f"{clock(segments[0].start)} to {clock(segments[-1].end)}"
        gaps = listed(f"{clock(start)}-{clock(end)} ({end - start:.4g} s)" for start, end in summary.gaps)
        console.out.print(f"  labelled  {span}; {clock(total)} in all, {total / recording.duration:.0%} of it")
        console.out.print(f"  read as   {'; '.join(summary.read_as)}\n  gaps      {gaps or 'none'}")
    elif labeled:
        console.out.print("  no labels")
    for kind, lines in (("note", summary.notes), ("doubtful", summary.doubts), ("problem", summary.errors)):
        more = [f"... and {len(lines) - MOST_SHOWN} more."] if len(lines) > MOST_SHOWN else []
        for line in (*lines[:MOST_SHOWN], *more):
            console.out.print(f"  {kind:<9} {line}", style="red" if kind == "problem" else "yellow")


def _show_examples(examples: "dict[str, Examples]") -> None:
    from alf_surg.core.timeline import clock

    width = max(map(len, ["phase", *examples]))
    console.out.print(f"\n{'phase':<{width}}  stretches      time  recordings", style="bold")
    for phase, count in examples.items():
        console.out.print(f"{phase:<{width}}  {count.stretches:9}  {clock(count.seconds):>8}  {count.recordings:10}")
    console.out.print()
