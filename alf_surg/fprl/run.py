"""What `pretrain` and `finetune` share: their options, their processes, and a folder that they resume from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.tracking import GeneralTracker, get_available_trackers

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError, require_choice
from alf_surg.core.progress import Progress, silent
from alf_surg.labels.cells import csv_text
from alf_surg.training.checkpoint import Checkpoint
from alf_surg.training.loop import Batch, Recipe, train
from alf_surg.training.workers import default_workers

Tracker: TypeAlias = str | GeneralTracker
Draw = Callable[[np.random.Generator], Batch]
CHECKPOINT = "checkpoint.safetensors"


@dataclass
class Run:
    """The user's options, checked. It joins the other processes of `accelerate launch` or `torchrun`, if any."""

    out: Path
    accumulate: int = 1
    learning_rate: float | None = None
    precision: str = "auto"
    seed: int = 0
    workers: int | None = None
    save_every: int | None = None
    tracker: Tracker | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        require_positive(accumulate=self.accumulate, learning_rate=self.learning_rate, save_every=self.save_every)
        require_choice("precision", self.precision, ("auto", "fp32", "bf16"))
        if isinstance(self.tracker, str):
            require_choice("tracker", self.tracker, [str(name) for name in get_available_trackers()])
        if self.out.is_file():
            raise AlfSurgError(f"{self.out}: is a file, where a folder is needed.")
        # A model is only ever replaced by the run that made it, or on request.
        held = [name for name in ("model.safetensors", "config.json", "README.md") if (self.out / name).exists()]
        if held and not self.overwrite and not (self.out / CHECKPOINT).exists():
            raise AlfSurgError(f"{self.out}: already holds a {held[0]}. Choose another folder, or say --overwrite.")
        on_cpu = not torch.accelerator.is_available()
        self.accelerator = Accelerator(cpu=on_cpu, log_with=self.tracker, project_dir=self.out)
        self.device, self.is_main = self.accelerator.device, self.accelerator.is_main_process
        self.batches_a_step = self.accumulate * self.accelerator.num_processes

    @property
    def bf16(self) -> bool:
        """`auto` is bf16 on a GPU that has it, unless the launcher has chosen a mixed precision."""
        able = self.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        unchosen = self.precision == "auto" and self.accelerator.mixed_precision == "no"
        return self.precision == "bf16" or (able and unchosen)

    def train(
        self,
        model: torch.nn.Module,
        draw: Draw,
        recipe: Recipe,
        settings: dict[str, Any],
        progress: Progress = silent,
        **loop_options: Any,
    ) -> None:
        """Train by `recipe`, as the options amend it, or go on from a checkpoint that has the same `settings`."""
        accelerator, rate = self.accelerator, self.learning_rate or recipe.learning_rate
        recipe = replace(recipe, learning_rate=rate, accumulate=self.accumulate, bf16=self.bf16, seed=self.seed)
        # Steps are not among the settings, so that a run can be lengthened.
        settings = settings | {name: getattr(recipe, name) for name in ("accumulate", "learning_rate", "seed")}
        settings["processes"] = accelerator.num_processes
        accelerator.init_trackers("alf-surg", {name: str(value) for name, value in settings.items()})
        try:
            history = train(
                model,
                partial(_batch, draw, self.seed, accelerator.process_index),
                recipe,
                accelerator=accelerator,
                checkpoint=Checkpoint(self.out / CHECKPOINT, settings, self.save_every, resume=not self.overwrite),
                workers=default_workers(self.device) if self.workers is None else self.workers,
                progress=progress,
                **loop_options,
            )
        finally:
            for tracker in accelerator.trackers:
                tracker.finish()
        if self.is_main:
            names = ["loss", *sorted(history.keys() - {"loss"})]
            columns = [[f"{loss:.6g}" for loss in history[name]] for name in names]
            rows = [[str(step), *row] for step, row in enumerate(zip(*columns, strict=True), start=1)]
            write_text(self.out / "losses.csv", csv_text([["step", *names], *rows]))


def require_positive(**counts: float | None) -> None:
    for name, count in counts.items():
        if count is not None and not count > 0:
            raise AlfSurgError(f"{name.replace('_', ' ')} must be above 0, not {count}.")


def _batch(draw: Draw, seed: int, process: int, number: int) -> Batch:
    return draw(np.random.default_rng([seed, process, number]))
