"""The selective scan: as its equations read, and through fused kernels for CPUs and GPUs.

A kernel never writes out the `[batch, length, states, channels]` history. Going forward it notes the state once a
chunk of steps; going back it replays one chunk at a time from those notes. Its work is cut into tiles, each one
sequence by one block of channels. Sums across tiles are left to torch, so no result depends on how they were scheduled.
"""

import importlib
import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.utils.checkpoint import checkpoint

from alf_surg.core.errors import require_choice, warn

FUSED = {"numba": "alf_surg.functional.scan.cpu", "triton": "alf_surg.functional.scan.gpu"}
"""Imported on first use: Numba is slow to load, and Triton comes only with torch's CUDA builds."""
CHUNK = 16
"""Steps between two noted states."""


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
    require_choice("scan", backend, ["plain", *FUSED])
    if backend == "plain":
        inputs = [tensor.to(torch.promote_types(u.dtype, torch.float32)) for tensor in (u, delta, A, B, C, state)]
        # Kept for the backward pass, every state of every layer would fill any GPU. They are computed again instead.
        y, state = checkpoint(plain_scan, *inputs, use_reentrant=False, preserve_rng_state=False)
    else:
        kernels = importlib.import_module(FUSED[backend]).KERNELS
        y, state = FusedScan.apply(kernels, *(tensor.float() for tensor in (u, delta, A, B, C, state)))
    return Scanned(y.to(u.dtype), state)


def default_backend(u: Tensor) -> str:
    """Numba on a CPU, Triton on CUDA if it works there, and the plain scan for fp64, for export and elsewhere."""
    if u.dtype == torch.float64 or torch.compiler.is_exporting() or torch.jit.is_tracing():
        return "plain"
    return "numba" if u.is_cpu else "triton" if u.is_cuda and works("triton", u.device) else "plain"


@cache
@torch.inference_mode(False)
@torch.enable_grad()
def works(backend: str, device: torch.device) -> bool:
    """Whether a kernel gives the plain scan's values and gradients on this device. It draws no random number."""
    shapes = [(2, 19, 48), (2, 19, 48), (48, 16), (2, 19, 16), (2, 19, 16)]
    u, delta, A, B, C = (torch.arange(math.prod(shape), device=device).view(shape).sin() for shape in shapes)
    inputs = [tensor.requires_grad_() for tensor in (u, delta.abs(), -A.exp(), B, C)]
    try:
        outputs = [selective_scan(*inputs, backend=name).y for name in (backend, "plain")]
        found, wanted = ((y, *torch.autograd.grad(y.square().mean(), inputs)) for y in outputs)
        for ours, exact in zip(found, wanted, strict=True):
            torch.testing.assert_close(ours, exact, rtol=0, atol=1e-3 * exact.abs().max().item())
    except Exception as error:  # Triton, or the C compiler that it needs, may be missing, or the GPU too old
        warn(f"The {backend} scan does not work here, so a far slower one is used. {error!r:.200}")
        return False
    return True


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
