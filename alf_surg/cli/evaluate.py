"""`alf-surg evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from alf_surg.cli import console


def _grid(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="The grid (repeat an option for more values)", show_default=False)


def _budget(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="How much of it to run")


def evaluate(
    corpora: Annotated[
        list[str],
        typer.Argument(
            help="cholec80=FOLDER (or bernbypass70, strasbypass70, autolaparo), optionally followed by "
            ",labels=FOLDER ,split=NAME ,phases=all; or a folder of videos with a labels.csv."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for tables, figures and finished runs.")],
    preset: Annotated[
        list[str] | None,
        _grid("table1, table2, table3, figure5, figure6, figure7, gates, timelines, confusion or all."),
    ] = None,
    method: Annotated[list[str] | None, _grid("Such as paper, workflow, zero-shot, tip-adapter or setting3.")] = None,
    skip: Annotated[list[str] | None, _grid("A method to leave out.")] = None,
    backbone: Annotated[list[str] | None, _grid("A Hub id, a path, surgvlp, hecvl or peskavlp.")] = None,
    shots: Annotated[list[int] | None, _grid("Shots a phase; by default 1, 4 and 8.")] = None,
    chunk: Annotated[list[int] | None, _grid("Frames a shot; by default 8.")] = None,
    support_sets: Annotated[int, _budget("How many sets of shots to average over.")] = 3,
    folds: Annotated[int | None, _budget("Leave out only the first so many operations.")] = None,
    encoder_steps: Annotated[int | None, _budget("The most steps in which 2sfs and resnet50 train an encoder.")] = None,
    resnet: Annotated[str, _budget("The encoder that resnet50 starts from.")] = "microsoft/resnet-50",
    procedure: Annotated[str | None, typer.Option(help="For a folder: a built-in procedure or a file.")] = None,
    fps: Annotated[float | None, typer.Option(help="Frames a second; 1 unless a shots.csv implies another.")] = None,
    precision: Annotated[str, typer.Option(help="Of the embeddings, as in `embed`.")] = "auto",
) -> None:
    """Compare methods on labelled operations, or run the ALF-Surg paper's experiments."""
    from alf_surg.api import evaluate as api
    from alf_surg.embedding.sharing import process_place
    from alf_surg.evaluation.markup import to_markdown

    with console.progress_bars() as progress:
        reports = api.evaluate(
            corpora,
            out,
            presets=preset or (),
            methods=method or (),
            skip=skip or (),
            backbones=backbone or (),
            shots=shots or (),
            chunks=chunk or (),
            support_sets=support_sets,
            folds=folds,
            encoder_steps=encoder_steps,
            resnet=resnet,
            procedure=procedure,
            fps=fps,
            precision=precision,
            progress=progress,
        )
    if process_place()[0] == 0:
        console.out.print(to_markdown([table for report in reports.values() for table in report.tables]))
        console.out.print(f"Wrote {', '.join(reports)} to {out}.")
