"""The fused scan for CPUs. Every innermost loop runs along a row of channels, which LLVM turns into SIMD."""

import inspect
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numba
import numpy as np
import torch
from numpy import float32, int32, ndarray
from torch import Tensor

from alf_surg.functional.scan.selective import CHUNK, Kernels

BLOCK = 192
"""Channels a tile: its state and its part of `A` stay in a core's first cache."""
WORK_PER_THREAD = 500_000
"""State updates that make a thread worth starting."""
LOG2_E = float32(1 / math.log(2))
TAYLOR = tuple(float32(math.log(2) ** power / math.factorial(power)) for power in range(7))
"""Of `2 ** x`."""


def _compiled(function: Callable[..., Any]) -> Any:
    fast = {"contract", "reassoc", "nsz"}  # reorder sums, but keep NaN and infinity
    # Numba needs the bare function, also where a run-time type checker has wrapped it.
    return numba.njit(inspect.unwrap(function), nogil=True, cache=True, fastmath=fast, error_model="numpy")


@_compiled
def _exp(x: float32) -> float32:
    """`exp` to fp32's precision from arithmetic alone, as a call to libm would not vectorise."""
    x = min(max(x * LOG2_E, float32(-64)), float32(127))  # the floor keeps products clear of slow subnormals
    whole = np.rint(x)
    part = x - whole
    series = TAYLOR[6]
    for power in range(5, -1, -1):
        series = series * part + TAYLOR[power]
    return series * int32((int32(whole) + 127) << 23).view(float32)


@_compiled
def _copy(source: ndarray, target: ndarray) -> None:
    """Several times as fast as Numba's `target[:] = source`."""
    for n in range(len(source)):
        for c in range(source.shape[1]):
            target[n, c] = source[n, c]


@_compiled
def _forward(
    tiles: ndarray, u: ndarray, delta: ndarray, A: ndarray, B: ndarray, C: ndarray, state: ndarray, y: ndarray,
    notes: ndarray,
) -> None:  # fmt: skip
    for tile in tiles:
        block, b = divmod(tile, len(u))
        own = slice(block * BLOCK, (block + 1) * BLOCK)
        rate, h = A[:, own].copy(), state[b, :, own].copy()
        states, width = h.shape
        step, drive, out = np.empty((3, width), float32)
        for t in range(u.shape[1]):
            if t % CHUNK == 0:
                _copy(h, notes[b, t // CHUNK, :, own])
            u_t, delta_t, y_t = u[b, t, own], delta[b, t, own], y[b, t, own]
            for c in range(width):
                step[c], drive[c], out[c] = delta_t[c], delta_t[c] * u_t[c], 0
            for n in range(states):
                B_tn, C_tn = B[b, t, n], C[b, t, n]
                for c in range(width):
                    h[n, c] = updated = _exp(step[c] * rate[n, c]) * h[n, c] + drive[c] * B_tn
                    out[c] += updated * C_tn
            for c in range(width):
                y_t[c] = out[c]
        _copy(h, state[b, :, own])


@_compiled
def _backward(
    tiles: ndarray, u: ndarray, delta: ndarray, A: ndarray, B: ndarray, C: ndarray, notes: ndarray, dy: ndarray,
    dstate: ndarray, du: ndarray, ddelta: ndarray, dA: ndarray, dB: ndarray, dC: ndarray,
) -> None:  # fmt: skip
    for tile in tiles:
        block, b = divmod(tile, len(u))
        own = slice(block * BLOCK, (block + 1) * BLOCK)
        rate, dh = A[:, own].copy(), dstate[b, :, own].copy()
        states, width = dh.shape
        drate = np.zeros_like(rate)
        history, decays = np.empty((2, CHUNK + 1, width), float32)
        step, drive, dout, dstep, ddrive = np.empty((5, CHUNK, width), float32)
        for chunk in range(notes.shape[1] - 1, -1, -1):
            first = chunk * CHUNK
            steps = min(CHUNK, u.shape[1] - first)
            for i in range(steps):
                u_t, delta_t, dy_t = u[b, first + i, own], delta[b, first + i, own], dy[b, first + i, own]
                for c in range(width):
                    step[i, c], drive[i, c], dout[i, c] = delta_t[c], delta_t[c] * u_t[c], dy_t[c]
            dstep[:], ddrive[:] = 0, 0
            # One row of the state at a time, so that the chunk's history stays in cache.
            for n in range(states):
                _copy(notes[b, chunk, n : n + 1, own], history)
                for i in range(steps):
                    B_tn, dC_tn, before, after = B[b, first + i, n], float32(0), history[i], history[i + 1]
                    for c in range(width):
                        decays[i, c] = decay = _exp(step[i, c] * rate[n, c])
                        after[c] = updated = decay * before[c] + drive[i, c] * B_tn
                        dC_tn += dout[i, c] * updated
                    dC[block, b, first + i, n] = dC_tn
                for i in range(steps - 1, -1, -1):
                    B_tn, C_tn, dB_tn = B[b, first + i, n], C[b, first + i, n], float32(0)
                    for c in range(width):
                        total = dh[n, c] + dout[i, c] * C_tn
                        dB_tn += total * drive[i, c]
                        ddrive[i, c] += total * B_tn
                        dh[n, c] = total * decays[i, c]
                    for c in range(width):
                        dexponent = dh[n, c] * history[i, c]
                        dstep[i, c] += dexponent * rate[n, c]
                        drate[n, c] += dexponent * step[i, c]
                    dB[block, b, first + i, n] = dB_tn
            for i in range(steps):
                u_t, du_t, ddelta_t = u[b, first + i, own], du[b, first + i, own], ddelta[b, first + i, own]
                for c in range(width):
                    du_t[c], ddelta_t[c] = ddrive[i, c] * step[i, c], dstep[i, c] + ddrive[i, c] * u_t[c]
        _copy(dh, dstate[b, :, own])
        _copy(drate, dA[b, :, own])


def _launch(kernel: Callable[..., None], *tensors: Tensor) -> None:
    """Share the tiles among as many threads as torch may use.

    These are Python's threads, with the GIL released. Numba's pools survive a fork or rival callers, not both.
    """
    u, _, A, *_ = arrays = [tensor.detach().numpy() for tensor in tensors]
    tiles = np.arange(len(u) * math.ceil(u.shape[-1] / BLOCK))
    threads = max(1, min(torch.get_num_threads(), len(tiles), u.size * len(A) // WORK_PER_THREAD))
    mine, *others = np.array_split(tiles, threads)
    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(kernel, share, *arrays) for share in others]
        kernel(mine, *arrays)
        for job in running:
            job.result()


KERNELS = Kernels(partial(_launch, _forward), partial(_launch, _backward), BLOCK)
