"""`alf-surg clips`."""

from pathlib import Path
from typing import Annotated

import typer

from alf_surg.cli import console
from alf_surg.core.errors import AlfSurgError


def clips(
    study: Annotated[Path, typer.Argument(help="A folder that predict or the app has written to.")],
    out: Annotated[Path, typer.Option(help="The folder for the MP4 files.")],
    phase: Annotated[str | None, typer.Option(help="Cut this phase. Without it: whole, with chapters.")] = None,
    videos: Annotated[list[Path] | None, typer.Option(help="Where the recordings are, if they have moved.")] = None,
) -> None:
    """Cut a phase from every recording, or write the recordings with chapters."""
    from alf_surg.api import clips as api

    with console.progress_bars() as progress:
        paths, failures = api.clips(study, out, phase=phase, videos=videos or (), progress=progress)
    for path in paths:
        console.out.print(str(path))
    if failures:
        raise AlfSurgError("\n".join(map(str, failures)))
