"""`alf-surg predict`."""

from pathlib import Path
from typing import Annotated

import typer

from alf_surg.cli import console
from alf_surg.cli.label_options import labels_option, only_source, reads_labels
from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.options import LabelOptions


@reads_labels
def predict(
    adapter: Annotated[str, typer.Argument(help="An adapter's folder, or org/site or org/site@revision on the Hub.")],
    videos: Annotated[list[Path], typer.Argument(help="Recordings or folders of them.")],
    out: Annotated[Path, typer.Option(help="The study: a folder for <video>.csv, the reports and the tables.")],
    label_options: LabelOptions,
    labels: Annotated[
        list[Path] | None, labels_option("A person's labels, to hold fixed and keep in the study.")
    ] = None,
    online: Annotated[bool, typer.Option("--online", help="Decide each moment from its past alone.")] = False,
    export: Annotated[list[str] | None, typer.Option(help="Also write vtt, elan or label-studio. Repeatable.")] = None,
    pictures: Annotated[bool, typer.Option("--pictures", help="Show frames in the report.")] = False,
    backbone: Annotated[str | None, typer.Option(help="Where the adapter's backbone is, if it has moved.")] = None,
    dense: Annotated[bool, typer.Option("--dense", help="Embed every sampled frame.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Start afresh, without corrections.")] = False,
) -> None:
    """Turn recordings into timelines and reports."""
    from alf_surg.api import predict as api
    from alf_surg.core.timeline import clock
    from alf_surg.embedding.sharing import process_place
    from alf_surg.report.durations import length, unbroken

    with console.progress_bars() as progress:
        timelines, failures = api.predict(
            adapter,
            videos,
            out,
            labels=only_source(labels),
            label_options=label_options,
            online=online,
            backbone=backbone,
            dense=dense,
            export=export or (),
            pictures=pictures,
            overwrite=overwrite,
            progress=progress,
        )
    if process_place()[0] > 0:
        return
    for timeline in timelines:
        doubtful, excluded = (
            clock(sum(row.duration for row in rows)) for rows in (timeline.doubtful, timeline.excluded)
        )
        verdict = "unfamiliar" if timeline.unfamiliar else f"{len(unbroken(timeline))} segments, {doubtful} doubtful"
        verdict += f", {excluded} excluded" if timeline.excluded else ""
        console.out.print(f"{out / timeline.video}.csv  {clock(length(timeline))}, {verdict}")
    if failures:
        raise AlfSurgError("\n".join(map(str, failures)))
