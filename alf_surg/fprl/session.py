"""What `pretrain` and `finetune` both settle before they train: processes, trackers, precision and the folder."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import torch
from accelerate import Accelerator
from accelerate.tracking import GeneralTracker, get_available_trackers
from safetensors.torch import save
from torch import nn

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError
from alf_surg.hub.pull import CONFIG, WEIGHTS
from alf_surg.labels.cells import csv_text
from alf_surg.training.checkpoint import FILE_NAME, History
from alf_surg.training.loop import Recipe

Tracker: TypeAlias = str | GeneralTracker
PRECISIONS = ("auto", "fp32", "bf16")


def start_accelerator(out: Path, tracker: Tracker | None) -> Accelerator:
    """Joins the other processes of `accelerate launch` or `torchrun`, if there are any."""
    if isinstance(tracker, str) and tracker not in (installed := [str(name) for name in get_available_trackers()]):
        raise AlfSurgError(f"{tracker}: no such tracker is installed. Installed: {', '.join(installed) or 'none'}.")
    return Accelerator(cpu=not torch.accelerator.is_available(), log_with=tracker, project_dir=out)


def wants_bf16(precision: str, accelerator: Accelerator) -> bool:
    """`auto` is bf16 on a GPU that has it, unless the launcher has chosen a mixed precision."""
    if precision not in PRECISIONS:
        raise AlfSurgError(f"{precision}: not a precision. Choose from {', '.join(PRECISIONS)}.")
    has_bf16 = accelerator.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return precision == "bf16" or (precision == "auto" and has_bf16 and accelerator.mixed_precision == "no")


def require_positive(**counts: float | None) -> None:
    for name, count in counts.items():
        if count is not None and not count > 0:
            raise AlfSurgError(f"{name.replace('_', ' ')} must be above 0, not {count}.")


def check_folder(out: Path, overwrite: bool) -> None:
    """A model is only ever replaced by the run that made it, or on request."""
    if out.is_file():
        raise AlfSurgError(f"{out}: is a file, where a folder is needed.")
    if not overwrite and not (out / FILE_NAME).exists():
        for name in (WEIGHTS, CONFIG, "README.md"):
            if (out / name).exists():
                raise AlfSurgError(f"{out}: already holds a {name}. Choose another folder, or say --overwrite.")


def settings_of(recipe: Recipe, batch_size: int, accelerator: Accelerator) -> dict[str, Any]:
    """What a resumed run must share with its checkpoint. Steps are not among them, so a run can be lengthened."""
    kept = {name: getattr(recipe, name) for name in ("accumulate", "learning_rate", "seed")}
    return {"batch_size": batch_size, "processes": accelerator.num_processes, **kept}


def weights_hash(model: nn.Module) -> str:
    return hashlib.sha256(save(model.state_dict())).hexdigest()


@contextmanager
def tracked(accelerator: Accelerator, settings: Mapping[str, Any]) -> Iterator[None]:
    accelerator.init_trackers("alf-surg", {name: str(value) for name, value in settings.items()})
    try:
        yield
    finally:
        for tracker in accelerator.trackers:
            tracker.finish()


def write_losses(history: History, out: Path) -> None:
    names = ["loss", *sorted(history.keys() - {"loss"})]
    columns = [[f"{loss:.6g}" for loss in history[name]] for name in names]
    rows = [[str(step), *row] for step, row in enumerate(zip(*columns, strict=True), start=1)]
    write_text(out / "losses.csv", csv_text([["step", *names], *rows]))
