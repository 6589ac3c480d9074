"""The options of every command that reads labels."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.options import HELP, LabelOptions


def reads_labels(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's parameter `label_options` into one option for each field of `LabelOptions`."""

    @wraps(command)
    def run(**given: Any) -> None:
        command(label_options=LabelOptions(**{name: given.pop(name) for name in HELP}), **given)

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "label_options"]
    for field in fields(LabelOptions):
        option = typer.Option(help=HELP[field.name], rich_help_panel="What a label file leaves open")
        kind = Annotated[field.type, option]  # type: ignore[name-defined]
        parameters.append(inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def labels_option(text: str) -> Any:
    """`--labels`, for a list of paths: as a single path, the last of several would win in silence."""
    return typer.Option(help=text, metavar="<path>")


def only_source(labels: list[Path] | None) -> Path | None:
    if labels and len(labels) > 1:
        raise AlfSurgError("--labels was given more than once. Put the files in one folder, and give that.")
    return labels[0] if labels else None
