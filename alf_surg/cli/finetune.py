"""`alf-surg finetune`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from alf_surg.cli import console
from alf_surg.cli import training_options as shared


def finetune(
    context: Context,
    task: Annotated[str, Argument(help="classification, segmentation, detection or phases.")],
    data: Annotated[Path, Argument(help="The data set's folder or, with --model, videos or pictures to predict.")],
    out: shared.Out,
    encoder: Annotated[str | None, Option(help="Start from this folder, Hub id or released .pth file.")] = None,
    size: Annotated[str | None, Option(help="Start from random weights instead: small or tiny.")] = None,
    model: Annotated[str | None, Option(help="Train nothing: predict DATA with this fine-tuned model.")] = None,
    protocol: Annotated[str, Option(help="sound, or published for the paper's flawed splits and scores.")] = "sound",
    steps: shared.Steps = None,
    batch_size: shared.BatchSize = None,
    accumulate: shared.Accumulate = 1,
    learning_rate: shared.LearningRate = None,
    input_size: Annotated[int | None, Option(min=1, help="The side of the pictures that the model sees.")] = None,
    precision: shared.Precision = "auto",
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    save_every: shared.SaveEvery = None,
    tracker: shared.Tracker = None,
    motion_probe: Annotated[
        bool, Option("--motion-probe", help="For segmentation: also score under jitter, shuffling and noise.")
    ] = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Fine-tune a pre-trained encoder on labelled data and score it, or predict with the result."""
    from alf_surg.api import finetune as api
    from alf_surg.embedding.sharing import process_place

    if model:
        api.predict_task(task, model, [data], out, overwrite=overwrite)
        console.out.print(f"Wrote the predictions to {out}.")
        return
    with console.progress_bars() as progress:
        options = {name: value for name, value in context.params.items() if name != "model"}
        _, scores = api.finetune(**options, progress=progress)
    if process_place()[0] > 0:
        return
    for name, value in scores.items():
        console.out.print(f"{name:<18}{value:6.1f}")
    console.out.print(f"Wrote {out}, with the test's scores and predictions in {out / 'test'}.")
