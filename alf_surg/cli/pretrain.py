"""`alf-surg pretrain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from alf_surg.cli import console
from alf_surg.cli import training_options as shared


def pretrain(
    context: Context,
    videos: Annotated[list[Path], Argument(help="Video files, or folders of videos or frames. No labels.")],
    out: shared.Out,
    size: Annotated[str | None, Option(help="small or tiny.", show_default="small on a GPU, else tiny")] = None,
    teacher: Annotated[
        str | None, Option(help="A ViT's Hub id or folder, or VideoMamba's file.", show_default="facebook/dinov2-small")
    ] = None,
    steps: shared.Steps = None,
    preset: Annotated[str, Option(help="An ablation, such as random-masking. Join several with +.")] = "fprl",
    batch_size: shared.BatchSize = None,
    accumulate: shared.Accumulate = 1,
    learning_rate: shared.LearningRate = None,
    precision: shared.Precision = "auto",
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    cache_gb: Annotated[float, Option(min=0, help="The most that small frames may take in the cache.")] = 20,
    save_every: shared.SaveEvery = None,
    tracker: shared.Tracker = None,
    figure: Annotated[
        Path | None, Option(help="Draw saliency, mask and reconstruction here. It shows frames of the videos.")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Pre-train an encoder on unlabelled video with FPRL, for use as a backbone."""
    from alf_surg.api import pretrain as api
    from alf_surg.embedding.sharing import process_place

    with console.progress_bars() as progress:
        student = api.pretrain(**context.params, progress=progress)
    if process_place()[0] == 0:
        steps = student.config.history["steps"]
        console.out.print(f"Wrote {out} after {steps} steps. Give it to `fit` as --backbone.")
