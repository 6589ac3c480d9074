"""From floats to bytes, with scales that come from the frame itself, so that nothing has to be calibrated.

A transformer has a few channels that are far larger than the rest, and would take up the whole range of a byte.
A Hadamard rotation spreads each over 16 channels. Rotating the weights alike leaves their product as it was.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
import torch
from jaxtyping import Float, Int8, UInt8
from numpy import float32
from torch import Tensor

from alf_surg.embedding.fast.linear import ROTATED

ZERO = 128
"""The byte that stands for 0 in signed activations."""


def _compiled(function: Callable[..., Any]) -> Any:
    kernel = numba.njit(function, nogil=True, fastmath=True, error_model="numpy")
    with suppress(RuntimeError):  # no folder may be written to, so each process compiles for itself
        kernel.enable_caching()
    return kernel


def quantize_rotated_weights(
    weights: Float[Tensor, "outputs inputs"], bits: int
) -> tuple[Int8[Tensor, "outputs inputs"], Float[Tensor, " outputs"]]:
    values, scales = quantize_rows(weights.clone(), bits=bits)
    return values.bitwise_xor_(ZERO).view(torch.int8), scales / ROTATED  # each rotation lengthens by 4


def quantize_rows(
    rows: Float[Tensor, "rows width"], shared: bool = False, bits: int = 8
) -> tuple[UInt8[Tensor, "rows width"], Float[Tensor, " rows"]]:
    """Rotate rows in place, and give them as bytes about `ZERO`, with a scale each or one that all share."""
    values, scales = torch.empty(rows.shape, dtype=torch.uint8), torch.empty(len(rows))
    _quantize_rows(rows.numpy(), values.numpy(), scales.numpy(), shared, 2 ** (bits - 1) - 1)
    return values, scales


@_compiled
def _mix(first: np.ndarray, second: np.ndarray, third: np.ndarray, fourth: np.ndarray) -> None:
    for index in range(len(first)):
        a, b, c, d = first[index], second[index], third[index], fourth[index]
        first[index], second[index] = (a + b) + (c + d), (a - b) + (c - d)
        third[index], fourth[index] = (a + b) - (c + d), (a - b) - (c - d)


@_compiled
def _mix_quarters(row: np.ndarray) -> None:
    step = len(row) // 4
    _mix(row[:step], row[step : 2 * step], row[2 * step : 3 * step], row[3 * step :])


@_compiled
def _peak(values: np.ndarray) -> float32:
    """The largest magnitude. Floats without their sign order as their bits do, and a maximum of integers vectorises."""
    bits, peak = values.view(np.int32), np.int32(1 << 28)
    for index in range(len(bits)):
        peak = max(peak, np.int32(bits[index] & 0x7FFFFFFF))
    return np.int32(peak).view(float32)


@_compiled
def _round(row: np.ndarray, values: np.ndarray, scale: float32) -> None:
    factor, shift = float32(1) / scale, float32(ZERO + 0.5)
    for index in range(len(row)):
        values[index] = np.int32(row[index] * factor + shift)


@_compiled
def _quantize_rows(rows: np.ndarray, values: np.ndarray, scales: np.ndarray, shared: bool, top: int) -> None:
    step, largest = rows.shape[1] // 4, float32(0)
    for number in range(len(rows)):
        row = rows[number]
        _mix_quarters(row)
        for quarter in range(4):
            _mix_quarters(row[quarter * step : (quarter + 1) * step])
        scales[number] = _peak(row) / float32(top)
        largest = max(largest, scales[number])
        if not shared:
            _round(row, values[number], scales[number])
    for number in range(len(rows) if shared else 0):
        scales[number] = largest
        _round(rows[number], values[number], largest)
