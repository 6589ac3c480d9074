"""The one training loop."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor, nn

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.progress import Progress, silent
from alf_surg.training.checkpoint import Checkpoint, History, RunState
from alf_surg.training.workers import in_workers, sparing_cores

Batch = Mapping[str, Any]
Batches = Callable[[int], Batch]
"""Gives this process's batch of that number. If it depends on the number alone, a resumed run is exact."""

NEVER_DECAYED = ("A_log", "A_b_log", "pos_embed", "cls_token")
"""Besides every bias, gain and other vector."""


@dataclass(frozen=True)
class Recipe:
    steps: int
    learning_rate: float
    weight_decay: float = 0.01
    warmup: float = 0.0
    """The share of the steps in which the rate rises from zero."""
    floor: float = 1.0
    """The share of the rate that a cosine then falls to."""
    accumulate: int = 1
    """Batches a step."""
    bf16: bool = False
    seed: int | None = None
    """Of the model's own randomness, such as dropout."""
    rate_factors: Mapping[str, float] = field(default_factory=dict)
    """A parameter learns this many times as fast, by the first key that is part of its name."""

    def rate_at(self, step: int) -> float:
        rising = round(self.warmup * self.steps)
        if step < rising:
            return self.learning_rate * (step + 1) / rising
        fallen = (1 - math.cos(math.pi * (step - rising) / (self.steps - rising))) / 2
        return self.learning_rate * (1 - (1 - self.floor) * fallen)


def train(
    model: nn.Module,
    batches: Batches,
    recipe: Recipe,
    *,
    accelerator: Accelerator | None = None,
    checkpoint: Checkpoint | None = None,
    workers: int = 0,
    to_inputs: Callable[[Batch], Batch] = dict,
    after_step: Callable[[], None] = lambda: None,
    task: str = "Training",
    progress: Progress = silent,
) -> History:
    """Minimise `model(**to_inputs(batch)).loss` with AdamW. The model ends in eval mode on the device it came from.

    The processes of a given `accelerator` train one model together. Without one, each process trains its own.
    The loss, and any `terms` beside it, go to the accelerator's trackers. `workers` are processes that read ahead.
    """
    shared = accelerator is not None
    accelerator = accelerator or Accelerator()
    home = next(model.parameters()).device
    prepared = accelerator.prepare_model(model, evaluation_mode=not shared).train()
    state = RunState(model, accelerator.prepare_optimizer(_adamw(model, recipe)), accelerator.scaler)
    if checkpoint:
        _resume(checkpoint, state, recipe, accelerator)
    numbers = range(state.step * recipe.accumulate, recipe.steps * recipe.accumulate)
    read = in_workers(batches, numbers, workers, pin_memory=accelerator.device.type == "cuda")
    inputs = (to_inputs(send_to_device(batch, accelerator.device, non_blocking=True)) for batch in read)
    with sparing_cores(model):
        for step in range(state.step, recipe.steps):
            if recipe.seed is not None:
                torch.manual_seed(np.random.default_rng([recipe.seed, step, accelerator.process_index]).integers(2**62))
            losses = _accumulate(prepared, inputs, recipe, accelerator, shared)
            if not math.isfinite(losses["loss"]):
                raise AlfSurgError(f"{task} diverged at step {step + 1}. Try a lower learning rate, or fp32.")
            for group in state.optimizer.param_groups:
                group["lr"] = recipe.rate_at(step) * group.get("factor", 1)
            state.optimizer.step()
            state.optimizer.zero_grad()
            after_step()
            for name, value in losses.items():
                state.history.setdefault(name, []).append(value)
            accelerator.log({**losses, "learning_rate": recipe.rate_at(step)}, step=state.step)
            if checkpoint and accelerator.is_main_process and checkpoint.is_due(state.step, recipe.steps):
                checkpoint.save(state)
            progress(task, state.step, recipe.steps)
    accelerator.unwrap_model(prepared, keep_fp32_wrapper=False).to(home).eval()
    return state.history


def _adamw(model: nn.Module, recipe: Recipe) -> torch.optim.AdamW:
    kinds: dict[tuple[float, float], list[Tensor]] = {(recipe.weight_decay, 1): [], (0.0, 1): []}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            decay = 0.0 if parameter.ndim < 2 or name.endswith(NEVER_DECAYED) else recipe.weight_decay
            factor = next((factor for key, factor in recipe.rate_factors.items() if key in name), 1)
            kinds.setdefault((decay, factor), []).append(parameter)
    groups = [{"params": own, "weight_decay": decay, "factor": factor} for (decay, factor), own in kinds.items()]
    return torch.optim.AdamW(groups, lr=recipe.learning_rate, fused=True)


def _resume(checkpoint: Checkpoint, state: RunState, recipe: Recipe, accelerator: Accelerator) -> None:
    checkpoint.restore(state)
    if state.step > recipe.steps:
        raise AlfSurgError(f"{checkpoint.path}: is already at step {state.step}, past the {recipe.steps} asked for.")
    if len(accelerator.gather(torch.tensor([state.step], device=accelerator.device)).unique()) > 1:
        raise AlfSurgError(f"{checkpoint.path}: is not the same on every machine. Use a folder that they share.")


def _accumulate(
    model: nn.Module, inputs: Iterator[Batch], recipe: Recipe, accelerator: Accelerator, shared: bool
) -> dict[str, float]:
    """Add up the gradients of one step's batches, and return their mean losses."""
    rows = []
    for number, batch in enumerate(islice(inputs, recipe.accumulate), start=1):
        with accelerator.no_sync(model) if number < recipe.accumulate else nullcontext():
            with torch.autocast(accelerator.device.type, torch.bfloat16, enabled=recipe.bf16):
                output = model(**batch)
            accelerator.backward(output.loss / recipe.accumulate)
        losses = {"loss": output.loss, **getattr(output, "terms", {})}
        rows.append(torch.stack([loss.detach().float() for loss in losses.values()]))
    means = torch.stack(rows).mean(0)
    return dict(zip(losses, (accelerator.reduce(means, "mean") if shared else means).tolist(), strict=True))
