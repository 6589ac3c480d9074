"""Fit a site adapter and adapt its backbone's last blocks with Accelerate, in one process or in many.

    accelerate launch examples/train_fewshot.py
    accelerate launch examples/train_fewshot.py videos/ --labels labels.csv --procedure cholecystectomy --out my-site

With no videos it fits on synthetic operations. The processes share the embedding, through a cache that they must
all reach, and each draws its own batch for every step. A run that is stopped goes on from its checkpoint.
`--method paper` trains ALF-Surg on a frozen backbone instead. For two processes on a CPU, put
`--multi_gpu --num_processes 2` before the script's name; Accelerate then joins them with gloo.
"""

import tempfile
from pathlib import Path
from typing import Annotated

import torch
import typer
from accelerate import Accelerator, DistributedDataParallelKwargs

from alf_surg import AlfSurgError, fit
from alf_surg.cli.console import progress_bars
from alf_surg.video.sample import render_sample


def main(
    videos: Annotated[list[Path] | None, typer.Argument()] = None,
    labels: Path | None = None,
    out: Path | None = None,
    procedure: str | None = None,
    backbone: str | None = None,
    method: str = "workflow",
    adapt: bool | None = None,
    fps: float = 1.0,
    seed: int = 0,
) -> None:
    # A part that is switched off, as the text paths are for a vision-only backbone, gets no gradient.
    spare_parts = DistributedDataParallelKwargs(find_unused_parameters=True)
    accelerator = Accelerator(cpu=not torch.accelerator.is_available(), kwargs_handlers=[spare_parts])
    with tempfile.TemporaryDirectory() as scratch, progress_bars() as progress:
        if not videos:
            sample = render_sample(scratch)
            videos, labels, procedure = [sample.videos], sample.labels, str(sample.procedure)
        model = fit(
            videos,
            labels,
            out=out,
            procedure=procedure,
            backbone=backbone,
            method=method,
            adapt=method != "paper" if adapt is None else adapt,
            fps=fps,
            seed=seed,
            accelerator=accelerator,
            progress=progress,
        )
    accelerator.print(f"Fitted in {accelerator.num_processes} process(es). {model.config.outlook}")
    accelerator.print(f"Saved the adapter to {out}" if out else "Give --out to save the adapter.")
    accelerator.end_training()


if __name__ == "__main__":
    try:
        typer.run(main)
    except AlfSurgError as error:
        typer.echo(f"Error: {error}", err=True)
        raise SystemExit(2) from None
