"""`alf-surg cache`."""

from typing import Annotated

import typer
from rich.filesize import decimal

from alf_surg.cli.console import out


def cache(
    videos: Annotated[list[str] | None, typer.Argument(help="Only these recordings. Otherwise all.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the embeddings. They can be made again.")] = False,
) -> None:
    """List or clear the embedding cache."""
    from alf_surg.api import cache as api

    folder, entries = api.cache(videos or None, clear=clear)
    width = max((len(entry.recording) for entry in entries), default=0)
    for entry in entries:
        out.print(f"{entry.recording:<{width}}  {decimal(entry.size):>9}  {entry.backbone}")
    count, size = len({entry.recording for entry in entries}), decimal(sum(entry.size for entry in entries))
    summary = f"{count} recording{'s' * (count != 1)}, {size}"
    out.print(f"Removed {summary}, from {folder}" if clear else f"{summary}, in {folder}")
