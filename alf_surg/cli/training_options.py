"""The options that `pretrain` and `finetune` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[Path, Option(help="The folder for the model and its checkpoint. Run again to resume.")]
Steps = Annotated[int | None, Option(min=1, help="Optimiser steps in all.")]
BatchSize = Annotated[int | None, Option(min=1, help="Samples that each process takes at a time.")]
Accumulate = Annotated[int, Option(min=1, help="Batches a step.")]
LearningRate = Annotated[float | None, Option(help="Its peak.")]
Precision = Annotated[str, Option(help="auto, fp32 or bf16.")]
Seed = Annotated[int, Option(min=0)]
Workers = Annotated[int | None, Option(min=0, help="Processes that read ahead.", show_default="by the cores")]
SaveEvery = Annotated[int | None, Option(min=1, help="Steps between checkpoints.", show_default="2% of the time")]
Tracker = Annotated[str | None, Option(help="One of Accelerate's trackers, such as tensorboard.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Start again, and replace what the folder holds.")]
