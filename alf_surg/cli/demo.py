"""`alf-surg demo`."""

from pathlib import Path
from typing import Annotated

import typer

from alf_surg.cli import console
from alf_surg.core.pin import DEFAULT_BACKBONE


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the sample, the adapter and the results.")] = Path("demo"),
    backbone: Annotated[str, typer.Option(help="A Hub id or a path.")] = DEFAULT_BACKBONE,
) -> None:
    """Do the whole job on synthetic operations: render, fit, predict, score and draw."""
    console.err.print("Rendering four synthetic operations, fitting on three, predicting the fourth: under a minute.")
    from alf_surg.api import demo as api
    from alf_surg.core.timeline import clock

    with console.progress_bars() as progress:
        done = api.demo(out, backbone=backbone, progress=progress)
    for segment in done.timeline:
        console.out.print(f"{clock(segment.start)}-{clock(segment.end)}  {segment.phase:<11} {segment.confidence:.2f}")
    console.out.print(f"On a synthetic operation that it had not seen: accuracy {done.accuracy:.1f}, F1 {done.f1:.1f}")
    console.out.print(f"Timeline: {done.picture}\nReport: {done.report}")
