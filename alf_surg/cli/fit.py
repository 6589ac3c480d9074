"""`alf-surg fit`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from alf_surg.cli import console
from alf_surg.cli.label_options import labels_option, only_source, reads_labels
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.labels.options import LabelOptions

if TYPE_CHECKING:
    from alf_surg.model.modeling import AlfSurgForPhaseRecognition


class Method(StrEnum):
    workflow = "workflow"
    paper = "paper"


@reads_labels
def fit(
    videos: Annotated[list[Path], typer.Argument(help="Recordings or folders of them, labelled or not.")],
    out: Annotated[Path, typer.Option(help="The folder to save the adapter in.")],
    labels: Annotated[
        list[Path] | None,
        labels_option("A label file or folder, or a study. Not needed for a folder of clips by phase."),
    ] = None,
    procedure: Annotated[
        str | None, typer.Option(help="cholecystectomy, gastric-bypass, hysterectomy, or your own file.")
    ] = None,
    backbone: Annotated[
        str | None, typer.Option(help="A Hub id, a path or surgenet.", show_default=DEFAULT_BACKBONE)
    ] = None,
    method: Annotated[
        Method | None,
        typer.Option(help="Use whole operations, or ALF-Surg alone.", show_default="workflow", case_sensitive=False),
    ] = None,
    decoder: Annotated[
        bool | None, typer.Option(help="Decode the scores in the order of the phases.", show_default="the method's")
    ] = None,
    fps: Annotated[float | None, typer.Option(help="Frames a second to look at.", show_default="1 to 4")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same adapter.")] = 0,
    site: Annotated[str, typer.Option(help="The site's name, for the adapter's card.")] = "",
    start_from: Annotated[str | None, typer.Option("--from", help="Another site's adapter to add to.")] = None,
    adapt: Annotated[bool, typer.Option("--adapt", help="Also train the backbone's last blocks: minutes.")] = False,
    dense: Annotated[bool, typer.Option("--dense", help="Embed every sampled frame.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an adapter in --out.")] = False,
    *,
    label_options: LabelOptions,
) -> None:
    """Teach a frozen backbone your phases from a few labelled stretches."""
    from alf_surg.api import fit as api

    with console.progress_bars() as progress:
        model = api.fit(
            videos,
            only_source(labels),
            out=out,
            procedure=procedure,
            backbone=backbone,
            method=method and method.value,
            decoder=decoder,
            fps=fps,
            seed=seed,
            site=site,
            start_from=start_from,
            adapt=adapt,
            dense=dense,
            label_options=label_options,
            overwrite=overwrite,
            progress=progress,
        )
    _describe(model)
    console.out.print(f"Saved the adapter to {out}")


def _describe(model: "AlfSurgForPhaseRecognition") -> None:
    from rich.table import Column, Table

    from alf_surg.model.configuration import as_range

    config = model.config
    numbers = ["Shots", "Recordings", *(["Expected F1"] if config.estimate else [])]
    table = Table("Phase", *(Column(name, justify="right") for name in numbers), box=None)
    for index, phase in enumerate(config.phases):
        expected = [as_range(config.estimate["phase_f1"][index])] if config.estimate else []
        cells = [config.shots[index], config.operations[index], *expected]
        table.add_row(phase, *(str(cell) for cell in cells))
    console.out.print(table)
    console.out.print(config.outlook)
    if model.decoder.learns and not config.get_procedure().ordered:
        console.out.print("No order of phases was given. If they have one, a --procedure with `ordered: true` helps.")
