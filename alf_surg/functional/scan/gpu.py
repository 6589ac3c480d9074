"""The fused scan for CUDA, in Triton. One program walks one tile through time with its state in registers.

With `TRITON_INTERPRET=1` the same code runs on CPU tensors.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from alf_surg.functional.scan.selective import CHUNK, Kernels

BLOCK = 32
"""Channels a tile."""


def _compiled(function: Callable[..., Any]) -> Any:
    # Triton needs the bare function, also where a run-time type checker has wrapped it.
    return triton.jit(inspect.unwrap(function))


@_compiled
def _row(source: tl.tensor, row: tl.tensor, columns: tl.tensor, width: tl.tensor) -> tl.tensor:
    """Part of one row of a matrix, with zeros past its edge."""
    return tl.load(source + row * width + columns, mask=columns < width, other=0.0)


@_compiled
def _advance(h: tl.tensor, rate: tl.tensor, u_t: tl.tensor, delta_t: tl.tensor, B_t: tl.tensor) -> tl.tensor:
    return tl.exp(delta_t[None, :] * rate) * h + B_t[:, None] * (delta_t * u_t)[None, :]


@_compiled
def _forward(
    u: tl.tensor, delta: tl.tensor, A: tl.tensor, B: tl.tensor, C: tl.tensor, state: tl.tensor, y: tl.tensor,
    notes: tl.tensor, length: tl.tensor, states: tl.tensor, channels: tl.tensor, STATES: tl.constexpr,
    BLOCK: tl.constexpr, CHUNK: tl.constexpr,
) -> None:  # fmt: skip
    b = tl.program_id(0).to(tl.int64)
    n, c = tl.arange(0, STATES), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    tile, inside = n[:, None] * channels + c[None, :], (n[:, None] < states) & (c[None, :] < channels)
    size, chunks = states * channels, tl.cdiv(length, CHUNK)
    rate = tl.load(A + tile, mask=inside, other=0.0)
    h = tl.load(state + b * size + tile, mask=inside, other=0.0)
    for chunk in range(chunks):
        tl.store(notes + (b * chunks + chunk) * size + tile, h, mask=inside)
        for i in range(tl.minimum(CHUNK, length - chunk * CHUNK)):
            t = b * length + chunk * CHUNK + i
            h = _advance(h, rate, _row(u, t, c, channels), _row(delta, t, c, channels), _row(B, t, n, states))
            tl.store(y + t * channels + c, tl.sum(h * _row(C, t, n, states)[:, None], 0), mask=c < channels)
    tl.store(state + b * size + tile, h, mask=inside)


@_compiled
def _backward(
    u: tl.tensor, delta: tl.tensor, A: tl.tensor, B: tl.tensor, C: tl.tensor, notes: tl.tensor, dy: tl.tensor,
    dstate: tl.tensor, du: tl.tensor, ddelta: tl.tensor, dA: tl.tensor, dB: tl.tensor, dC: tl.tensor,
    history: tl.tensor, length: tl.tensor, states: tl.tensor, channels: tl.tensor, STATES: tl.constexpr,
    BLOCK: tl.constexpr, CHUNK: tl.constexpr,
) -> None:  # fmt: skip
    b, block = tl.program_id(0).to(tl.int64), tl.program_id(1).to(tl.int64)
    n, c = tl.arange(0, STATES), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    tile, inside = n[:, None] * channels + c[None, :], (n[:, None] < states) & (c[None, :] < channels)
    size, chunks = states * channels, tl.cdiv(length, CHUNK)
    own_rows = block * tl.num_programs(0) * length  # of dB and dC, which each block of channels sums apart
    rate = tl.load(A + tile, mask=inside, other=0.0)
    dh = tl.load(dstate + b * size + tile, mask=inside, other=0.0)
    drate = tl.zeros((STATES, BLOCK), tl.float32)
    for chunks_done in range(chunks):
        chunk = chunks - 1 - chunks_done
        first, steps = b * length + chunk * CHUNK, tl.minimum(CHUNK, length - chunk * CHUNK)
        h = tl.load(notes + (b * chunks + chunk) * size + tile, mask=inside, other=0.0)
        for i in range(steps):
            t = first + i
            tl.store(history + (b * CHUNK + i) * size + tile, h, mask=inside)
            h = _advance(h, rate, _row(u, t, c, channels), _row(delta, t, c, channels), _row(B, t, n, states))
            tl.store(dC + (own_rows + t) * states + n, tl.sum(h * _row(dy, t, c, channels)[None, :], 1), n < states)
        tl.debug_barrier()  # a thread may read a part of the history that another wrote
        for steps_done in range(steps):
            i = steps - 1 - steps_done
            t = first + i
            u_t, delta_t = _row(u, t, c, channels), _row(delta, t, c, channels)
            dh += _row(C, t, n, states)[:, None] * _row(dy, t, c, channels)[None, :]
            ddrive = tl.sum(dh * _row(B, t, n, states)[:, None], 0)
            tl.store(dB + (own_rows + t) * states + n, tl.sum(dh * (delta_t * u_t)[None, :], 1), mask=n < states)
            dh *= tl.exp(delta_t[None, :] * rate)
            dexponent = dh * tl.load(history + (b * CHUNK + i) * size + tile, mask=inside, other=0.0)
            drate += dexponent * delta_t[None, :]
            tl.store(du + t * channels + c, ddrive * delta_t, mask=c < channels)
            tl.store(ddelta + t * channels + c, tl.sum(dexponent * rate, 0) + ddrive * u_t, mask=c < channels)
        tl.debug_barrier()
    tl.store(dstate + b * size + tile, dh, mask=inside)
    tl.store(dA + b * size + tile, drate, mask=inside)


def _launch(kernel: Any, *tensors: Tensor) -> None:
    u, _, A, *_ = tensors
    (batch, length, channels), states = u.shape, len(A)
    sizes = {"STATES": triton.next_power_of_2(states), "BLOCK": BLOCK, "CHUNK": CHUNK}
    with torch.cuda.device_of(u):
        kernel[batch, triton.cdiv(channels, BLOCK)](*tensors, length, states, channels, **sizes, num_warps=1)


def _launch_backward(*tensors: Tensor) -> None:
    u, _, A, *_ = tensors
    _launch(_backward, *tensors, u.new_empty(len(u), CHUNK, *A.shape))


KERNELS = Kernels(partial(_launch, _forward), _launch_backward, BLOCK)
