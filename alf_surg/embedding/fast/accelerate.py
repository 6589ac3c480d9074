"""Turning a trainable tower into a fast one."""

import torch
from torch import nn


def accelerated(tower: nn.Module, precision: str, device: torch.device) -> nn.Module:
    tower.register_forward_pre_hook(lambda _, inputs: (inputs[0].bfloat16(),) if precision == "bf16" else None)
    return tower.to(device, torch.bfloat16 if precision == "bf16" else torch.float32)
