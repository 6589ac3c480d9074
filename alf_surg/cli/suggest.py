"""`alf-surg suggest`."""

from pathlib import Path
from typing import Annotated

import typer

from alf_surg.cli import console
from alf_surg.cli.label_options import labels_option, only_source, reads_labels
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.labels.options import LabelOptions


@reads_labels
def suggest(
    videos: Annotated[list[Path], typer.Argument(help="Recordings or folders of them.")],
    labels: Annotated[list[Path] | None, labels_option("The labels so far, if there are any.")] = None,
    procedure: Annotated[str | None, typer.Option(help="A built-in procedure or a file.")] = None,
    count: Annotated[int, typer.Option(help="How many stretches.")] = 14,
    seconds: Annotated[float | None, typer.Option(help="How long each is.", show_default="8 frames")] = None,
    backbone: Annotated[str, typer.Option(help="A Hub id or a path.")] = DEFAULT_BACKBONE,
    fps: Annotated[float, typer.Option(help="Frames a second to look at.")] = 1.0,
    *,
    label_options: LabelOptions,
) -> None:
    """Print the stretches to label next, as rows of the label table."""
    from alf_surg.api import suggest as api
    from alf_surg.labels.write import to_csv

    with console.progress_bars() as progress:
        rows = api.suggest(
            videos,
            only_source(labels),
            procedure=procedure,
            backbone=backbone,
            count=count,
            seconds=seconds,
            fps=fps,
            label_options=label_options,
            progress=progress,
        )
    typer.echo(to_csv(rows).encode(), nl=False)
