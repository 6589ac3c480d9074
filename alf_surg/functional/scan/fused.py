"""What the fused kernels share: their buffers, and their place in autograd.

A kernel never writes out the `[batch, length, states, channels]` history. Going forward it notes the state once a
chunk of steps; going back it replays one chunk at a time from those notes. Its work is cut into tiles, each one
sequence by one block of channels. Sums across tiles are left to torch, so no result depends on how they were scheduled.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

CHUNK = 16
"""Steps between two noted states."""


class Kernels(NamedTuple):
    """Two functions that fill buffers in place. All are contiguous fp32, with channels last."""

    forward: Callable[..., None]
    """Takes `u, delta, A, B, C, state, y, notes`, and turns `state` from the first into the last."""
    backward: Callable[..., None]
    """Takes `u, delta, A, B, C, notes, dy, dstate, du, ddelta, dA, dB, dC`, and turns `dstate` back likewise."""
    block: int
    """Channels a tile."""


class FusedScan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernels: Kernels, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        u, delta, A, B, C, state = tensors
        inputs = [tensor.contiguous() for tensor in (u, delta, A.mT, B, C)]
        batch, length, channels = u.shape
        state = _channels_last_copy(state)
        y = u.new_empty(u.shape)
        notes = u.new_empty(batch, math.ceil(length / CHUNK), A.shape[1], channels)
        kernels.forward(*inputs, state, y, notes)
        ctx.kernels = kernels
        ctx.save_for_backward(*inputs, notes)
        return y, state.mT

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor, dstate: Tensor) -> tuple[Tensor | None, ...]:
        u, delta, A, B, C, notes = ctx.saved_tensors
        blocks = math.ceil(u.shape[-1] / ctx.kernels.block)
        dstate = _channels_last_copy(dstate)
        du, ddelta, dA = torch.empty_like(u), torch.empty_like(u), torch.empty_like(dstate)
        dB, dC = B.new_empty(blocks, *B.shape), C.new_empty(blocks, *C.shape)
        ctx.kernels.backward(u, delta, A, B, C, notes, dy.contiguous(), dstate, du, ddelta, dA, dB, dC)
        return None, du, ddelta, dA.sum(0).mT, dB.sum(0), dC.sum(0), dstate.mT


def _channels_last_copy(state: Tensor) -> Tensor:
    return state.mT.clone(memory_format=torch.contiguous_format)
