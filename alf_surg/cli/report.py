"""`alf-surg report`."""

from pathlib import Path
from typing import Annotated

import typer

from alf_surg.cli import console


def report(
    study: Annotated[Path, typer.Argument(help="A folder that predict or the app has written to.")],
    cases: Annotated[Path | None, typer.Option(help="A CSV or Excel table with a row a recording.")] = None,
    by: Annotated[str | None, typer.Option(help="The column of that table that names the groups.")] = None,
) -> None:
    """Write a study's page and tables, and compare its groups."""
    from rich.table import Table

    from alf_surg.api import report as api
    from alf_surg.core.timeline import clock
    from alf_surg.report.html import signed

    written = api.report(study, cases=cases, by=by)
    table = Table(box=None, pad_edge=False)
    for title in ("Phase", "Group", "n", "Median", "Quartiles", "Difference (90%)"):
        table.add_column(title, overflow="fold")
    for phase, summaries in written.measures.items():
        for each in summaries:
            low, median, high = map(clock, each.quartiles)
            difference = "" if each.difference is None else signed(each.difference)
            difference += " ({} to {})".format(*map(signed, each.interval)) if each.interval else ""
            name = phase if each is summaries[0] else ""
            table.add_row(name, each.group or "all", str(len(each.seconds)), median, f"{low}-{high}", difference)
    console.out.print(table)
    for name, why in written.left_out.items():
        console.err.print(f"Left out: {name}: {why}", style="yellow")
    console.out.print("Wrote", ", ".join(map(str, (written.page, *written.tables))))
