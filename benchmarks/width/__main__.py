"""Time every command and Python entry point on a small and a large input. It prints Markdown.

    python -m benchmarks.width [commands] [python] [--cpu]

Run it from the repository's root, with the `dev` extra. It needs 3 GB of temporary space, and no network.
"""

import tempfile
import warnings
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from huggingface_hub.utils import disable_progress_bars

from alf_surg.core.errors import AlfSurgWarning
from benchmarks.width.inputs import Inputs
from benchmarks.width.servers import isolated
from benchmarks.width.table import print_table

METHOD = """\
Each figure is one run. The recordings are tiny synthetic MP4 files at 5 fps. Unless a row says cold, the cache holds
synthetic features of the default size for every second. The backbone is a tiny one with random weights, so no row
shows a real backbone's cost. The Hub and the language model are stand-ins on loopback."""


class Part(StrEnum):
    commands = "commands"
    python = "python"


def main(
    parts: Annotated[list[Part] | None, typer.Argument(show_default="all")] = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Count core-seconds, for a machine that is busy.")] = False,
) -> None:
    warnings.simplefilter("ignore", AlfSurgWarning)
    disable_progress_bars()
    print(METHOD)
    with tempfile.TemporaryDirectory() as scratch, isolated(Path(scratch)) as hub:
        inputs = Inputs(Path(scratch), hub)
        for part in parts or Part:
            module = import_module(f"benchmarks.width.{part}")
            print_table(str(module.__doc__), module.rows(inputs), cpu)


if __name__ == "__main__":
    typer.run(main)
