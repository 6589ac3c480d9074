"""The selective scan, and the choice of what runs it."""

import importlib
import math
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.utils.checkpoint import checkpoint

from alf_surg.core.errors import AlfSurgError

FUSED = {"numba": "alf_surg.functional.scan.cpu", "triton": "alf_surg.functional.scan.gpu"}
"""Imported on first use: Numba is slow to load, and Triton comes only with torch's CUDA builds."""


class Scanned(NamedTuple):
    y: Float[Tensor, "batch length channels"]
    state: Float[Tensor, "batch channels states"]
    """After the last step. Pass it back in to go on from there."""


def selective_scan(
    u: Float[Tensor, "batch length channels"],
    delta: Float[Tensor, "batch length channels"],
    A: Float[Tensor, "channels states"],
    B: Float[Tensor, "batch length states"],
    C: Float[Tensor, "batch length states"],
    state: Float[Tensor, "batch channels states"] | None = None,
    *,
    backend: str | None = None,
) -> Scanned:
    """`h_t = exp(delta_t A) h_(t-1) + delta_t B_t u_t` and `y_t = C_t . h_t`, from `state` or from zero.

    Gradients reach every input, from both outputs. The state is kept in fp32 at least, and `y` has the type of `u`.
    `backend` is `plain`, `numba` or `triton`; see `default_backend`.
    """
    (batch, length, channels), states = u.shape, A.shape[-1]
    state = u.new_zeros(batch, channels, states) if state is None else state
    # The kernels index without bounds checks.
    expected = [u.shape, (channels, states), *[(batch, length, states)] * 2, (batch, channels, states)]
    if not length or [tensor.shape for tensor in (delta, A, B, C, state)] != expected:
        raise ValueError(f"Shapes do not fit a scan: {[tuple(tensor.shape) for tensor in (u, delta, A, B, C, state)]}")
    backend = backend or default_backend(u)
    if backend == "plain":
        inputs = [tensor.to(torch.promote_types(u.dtype, torch.float32)) for tensor in (u, delta, A, B, C, state)]
        # Kept for the backward pass, every state of every layer would fill any GPU. They are computed again instead.
        y, state = checkpoint(plain_scan, *inputs, use_reentrant=False, preserve_rng_state=False)
    elif backend in FUSED:
        kernels = importlib.import_module(FUSED[backend]).KERNELS
        y, state = FusedScan.apply(kernels, *(tensor.float() for tensor in (u, delta, A, B, C, state)))
    else:
        raise AlfSurgError(f"{backend}: no such scan. Choose from plain, {', '.join(FUSED)}.")
    return Scanned(y.to(u.dtype), state)


def default_backend(u: Tensor) -> str:
    """Numba on a CPU, and the plain scan for fp64, for export and on other devices.

    On CUDA, `ALF_SURG_CUDA_SCAN=triton` chooses the Triton kernel, which has yet to pass its tests on a real GPU.
    """
    if u.dtype == torch.float64 or torch.compiler.is_exporting() or torch.jit.is_tracing():
        return "plain"
    return {"cpu": "numba", "cuda": os.environ.get("ALF_SURG_CUDA_SCAN", "plain")}.get(u.device.type, "plain")


def plain_scan(
    u: Float[Tensor, "batch length channels"],
    delta: Float[Tensor, "batch length channels"],
    A: Float[Tensor, "channels states"],
    B: Float[Tensor, "batch length states"],
    C: Float[Tensor, "batch length states"],
    state: Float[Tensor, "batch channels states"],
) -> tuple[Float[Tensor, "batch length channels"], Float[Tensor, "batch channels states"]]:
    outputs = []
    # `unbind` keeps the backward pass linear in the length. Indexing step by step would make it quadratic.
    for u_t, delta_t, B_t, C_t in zip(u.unbind(1), delta.unbind(1), B.unbind(1), C.unbind(1), strict=True):
        state = torch.exp(delta_t[..., None] * A) * state + (delta_t * u_t)[..., None] * B_t[:, None]
        outputs.append((state * C_t[:, None]).sum(-1))
    return torch.stack(outputs, dim=1), state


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
