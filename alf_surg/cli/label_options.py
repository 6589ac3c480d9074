"""The options of every command that reads labels. Pass them on as `LabelOptions(rate, unit, tier, ...)`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels import options


def labels_option(text: str) -> Any:
    """`--labels`, for a list of paths: as a single path, the last of several would win in silence."""
    return typer.Option(help=text, metavar="<path>")


def only_source(labels: list[Path] | None) -> Path | None:
    if labels and len(labels) > 1:
        raise AlfSurgError("--labels was given more than once. Put the files in one folder, and give that.")
    return labels[0] if labels else None


def _option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="What a label file leaves open", show_default=False)


Rate = Annotated[float | None, _option("Frames a second behind frame numbers.")]
Unit = Annotated[options.Unit | None, _option("What times are in, where the header does not say.")]
Tier = Annotated[str | None, _option("The tier, control, subject, label, attribute or column that holds the phases.")]
Observation = Annotated[str | None, _option("The BORIS observation, Label Studio annotator or Excel sheet to read.")]
FirstId = Annotated[int | None, _option("Phases are numbers, and this one is the procedure's first.")]
