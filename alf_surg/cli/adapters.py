"""`alf-surg adapters`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from rich.table import Column, Table
from typer import Argument, Option

from alf_surg.cli import console
from alf_surg.cli.label_options import labels_option, only_source, reads_labels
from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.options import LabelOptions


@reads_labels
def adapters(
    videos: Annotated[list[Path] | None, Argument(help="Your recordings, to rank the adapters on.")] = None,
    labels: Annotated[list[Path] | None, labels_option("A few labelled stretches of those recordings.")] = None,
    procedure: Annotated[str | None, Option(help="Only procedures whose name holds this.")] = None,
    backbone: Annotated[str | None, Option(help="Only backbones whose id holds this.")] = None,
    adapter: Annotated[
        list[str] | None, Option(help="Rank this folder or Hub id, and not all that are shared. Repeatable.")
    ] = None,
    *,
    label_options: LabelOptions,
) -> None:
    """List the adapters on the Hub. Given recordings and labels, rank them by how well they do on those."""
    from alf_surg.hub.listing import list_adapters

    source = only_source(labels)
    if (videos or source or adapter) and not (videos and source):
        raise AlfSurgError("Ranking needs both your recordings and --labels.")
    shared = [] if adapter else list_adapters(procedure, backbone)
    if not (names := adapter or [listing.id for listing in shared]):
        console.out.print("No shared adapter was found.")
    elif videos and source:
        from alf_surg.api.adapters import rank_adapters

        with console.progress_bars() as progress:
            ranking = rank_adapters(names, videos, source, label_options=label_options, progress=progress)
        _print(("Adapter", "F1", "Accuracy", "Note"), ranking)
    else:
        rows = ((each.id, each.procedure, each.backbone, each.site, each.license, each.f1) for each in shared)
        _print(("Adapter", "Procedure", "Backbone", "Site", "Licence", "Own F1"), rows)


def _print(header: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> None:
    """The table is as wide as it needs to be, so that an id can always be copied whole."""
    table = Table(*(Column(name, no_wrap=True) for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(cell if isinstance(cell, str) else "-" if cell is None else f"{cell:.1f}" for cell in row))
    for line in console.out.render_lines(table, console.out.options.update_width(10_000), pad=False):
        console.out.print("".join(piece.text for piece in line).rstrip())
