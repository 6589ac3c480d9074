"""The one training loop."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor, nn

from alf_surg.core.progress import Progress, silent

Batches = Callable[[int], Mapping[str, Tensor]]
"""Gives the model's keyword arguments for a step."""


@dataclass(frozen=True)
class Recipe:
    steps: int
    learning_rate: float
    weight_decay: float = 0.01


def train(
    model: nn.Module,
    batches: Batches,
    recipe: Recipe,
    *,
    accelerator: Accelerator | None = None,
    task: str = "Training",
    progress: Progress = silent,
) -> None:
    """Minimise `model(**batch).loss` with AdamW, and leave the model in eval mode on the device it came from.

    The processes of a given `accelerator` train one model together. Without one, each process trains its own.
    """
    shared = accelerator is not None
    accelerator = accelerator or Accelerator()
    home = next(model.parameters()).device
    prepared = accelerator.prepare_model(model, evaluation_mode=not shared).train()
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = accelerator.prepare_optimizer(
        torch.optim.AdamW(trainable, lr=recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True)
    )
    for step in range(recipe.steps):
        accelerator.backward(prepared(**send_to_device(batches(step), accelerator.device)).loss)
        optimizer.step()
        optimizer.zero_grad()
        progress(task, step + 1, recipe.steps)
    accelerator.unwrap_model(prepared, keep_fp32_wrapper=False).to(home).eval()
