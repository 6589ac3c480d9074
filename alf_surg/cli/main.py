"""`alf-surg`. Commands import their work when they run, so that `--help` is instant."""

import importlib
import sys
import warnings
from typing import Annotated

import typer

import alf_surg
from alf_surg.cli.console import err, out
from alf_surg.core.errors import AlfSurgError, AlfSurgWarning

# Each command is the function of that name in the file of that name.
COMMANDS = {
    "The main job": ("demo", "fit", "predict", "live", "report", "clips", "suggest", "app"),
    "Data": ("check", "labels", "atoms", "embed", "cache"),
    "Sharing": ("push", "adapters", "space"),
    "Research": ("score", "evaluate", "pretrain", "finetune"),
}

app = typer.Typer(
    help="Teach a frozen model your surgical phases from a few clips, then turn recordings into timelines.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        out.print(f"alf-surg {alf_surg.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


for panel, names in COMMANDS.items():
    for name in names:
        app.command(rich_help_panel=panel)(getattr(importlib.import_module(f"alf_surg.cli.{name}"), name))


def main() -> None:
    """Run a command. A user's mistake ends in one plain message and exit status 2."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", AlfSurgWarning)
        warnings.showwarning = lambda message, *_, **__: err.print(f"Note: {message}", style="yellow")
        try:
            app()
        except AlfSurgError as error:
            err.print(f"Error: {error}", style="red")
            sys.exit(2)
