"""`alf-surg labels`."""

from pathlib import Path
from typing import Annotated

import typer

from alf_surg.cli.label_options import reads_labels
from alf_surg.labels.options import LabelOptions


@reads_labels
def labels(
    file: Annotated[Path, typer.Argument(help="A label file, a folder of them, or a folder of clips by phase.")],
    videos: Annotated[list[Path] | None, typer.Option(help="The videos, for their frame rates and lengths.")] = None,
    procedure: Annotated[str | None, typer.Option(help="A built-in procedure or a file, to check names by.")] = None,
    *,
    label_options: LabelOptions,
) -> None:
    """Print any supported label file as the plain CSV: video, start, end, phase."""
    from alf_surg.api import labels as api
    from alf_surg.labels.write import to_csv

    typer.echo(to_csv(api.labels(file, videos, procedure=procedure, label_options=label_options)).encode(), nl=False)
