"""A run's whole state in one safetensors file, replaced atomically."""

import json
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from alf_surg.core.atomic import DRAFT_PREFIX
from alf_surg.core.errors import AlfSurgError
from alf_surg.pretrained import saving

FORMAT_VERSION = 1
MIN_PAUSE = 10.0
"""Seconds between two saves."""
SAVING_SHARE = 0.02
"""Of a run's time."""
ABANDONED_AFTER = 60.0
"""Seconds in which nothing was written to a draft."""

History = dict[str, list[float]]
"""Each loss, step by step."""


@dataclass
class RunState:
    """All that changes in a run. Randomness is seeded anew at each step, so it has no state to keep."""

    model: nn.Module
    optimizer: torch.optim.Optimizer
    scaler: torch.amp.GradScaler | None = None
    history: History = field(default_factory=dict)

    @property
    def step(self) -> int:
        return len(self.history.get("loss", ()))


@dataclass
class Checkpoint:
    path: Path
    settings: Mapping[str, Any]
    """Plain data that identifies the run. A file made with other settings is not resumed."""
    every: int | None = None
    """Steps between saves. By default, as often as costs 2% of the time."""
    resume: bool = True
    """If false, a file that is there already is passed over, and replaced at the first save."""
    _next_save: float = field(default_factory=lambda: time.monotonic() + MIN_PAUSE, init=False)

    def is_due(self, step: int, last: int) -> bool:
        return step == last or (step % self.every == 0 if self.every else time.monotonic() >= self._next_save)

    def save(self, state: RunState) -> None:
        began = time.monotonic()
        tensors = {f"model/{name}": tensor for name, tensor in state.model.state_dict().items()}
        for index, moments in state.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in moments.items()}
        tensors |= {f"history/{name}": torch.tensor(row, dtype=torch.float64) for name, row in state.history.items()}
        scaler = state.scaler.state_dict() if state.scaler else None
        header = {"format_version": FORMAT_VERSION, "settings": self.settings, "scaler": scaler}
        self._remove_abandoned_drafts()
        with saving(self.path) as draft:
            save_file({key: value.contiguous() for key, value in tensors.items()}, draft, {"run": json.dumps(header)})
        self._next_save = time.monotonic() + max(MIN_PAUSE, (time.monotonic() - began) / SAVING_SHARE)

    def restore(self, state: RunState) -> None:
        """Fill `state` from the file, if there is one."""
        if not (self.resume and self.path.exists()):
            return
        try:
            with safe_open(self.path, "pt") as file:
                header = json.loads(file.metadata()["run"])
                self._check(header)
                tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118 (not a dict)
            state.model.load_state_dict(_under("model", tensors))
        except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise AlfSurgError(f"{self.path}: is damaged. Say --overwrite to start again.") from error
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in _under("optimizer", tensors).items():
            index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = tensor
        state.optimizer.load_state_dict(state.optimizer.state_dict() | {"state": moments})
        state.history = {name: row.tolist() for name, row in _under("history", tensors).items()}
        if state.scaler and header["scaler"]:
            state.scaler.load_state_dict(header["scaler"])

    def _remove_abandoned_drafts(self) -> None:
        """A kill during a save leaves a draft as large as a checkpoint, and a cluster may kill a run many times."""
        for scratch in self.path.parent.glob(f"{DRAFT_PREFIX}*"):
            with suppress(OSError):
                touched = max(path.stat().st_mtime for path in (scratch, *scratch.rglob("*")))
                if time.time() - touched > ABANDONED_AFTER:
                    shutil.rmtree(scratch)

    def _check(self, header: Mapping[str, Any]) -> None:
        if header["format_version"] != FORMAT_VERSION:
            raise AlfSurgError(f"{self.path}: has format {header['format_version']}, which needs a newer alf-surg.")
        now, then = json.loads(json.dumps(self.settings)), header["settings"]
        if changed := [name for name in then if now.get(name) != then[name]]:
            raise AlfSurgError(
                f"{self.path}: is from a run that differs in {', '.join(changed)}. "
                "Choose another folder, or say --overwrite to start again."
            )


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {key.partition("/")[2]: tensor for key, tensor in tensors.items() if key.startswith(f"{prefix}/")}
