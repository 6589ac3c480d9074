"""`alf-surg embed`."""

from typing import Annotated

import typer

from alf_surg.cli.console import err, out, progress_bars
from alf_surg.core.pin import DEFAULT_BACKBONE


def embed(
    videos: Annotated[list[str], typer.Argument(help="Video files or folders.")],
    backbone: Annotated[str, typer.Option(help="A Hub id, a path, or a name such as surgenet.")] = DEFAULT_BACKBONE,
    fps: Annotated[float, typer.Option(help="Frames a second to embed.")] = 1.0,
    precision: Annotated[str, typer.Option(help="auto, fp32, bf16, fp16, int8 or int7.")] = "auto",
    pooled: Annotated[bool, typer.Option("--pooled", help="No patch tokens, as for --method paper.")] = False,
) -> None:
    """Embed recordings ahead of time, so that other commands find them in the cache."""
    from alf_surg.api import embed as api

    with progress_bars() as progress:
        done = api.embed(videos, backbone=backbone, fps=fps, precision=precision, pooled=pooled, progress=progress)
    for name, count in done.frames.items():
        out.print(f"{name}: {count} frames are in the cache.")
    for failure in done.failures:
        err.print(f"Error: {failure}", style="red")
    if done.failures:
        raise typer.Exit(2)
