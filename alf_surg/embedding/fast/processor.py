"""What this processor has instructions for. Emulated bf16 is slower than fp32, and int8 without VNNI is wrong."""

import os
import platform
from functools import cache

import torch


@cache
def has_onednn() -> bool:
    """Whether torch's x86 kernel library is there, which the layers of this folder call."""
    return platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()


def has_bf16() -> bool:
    ceiling = (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "ALL").upper()
    allowed = any(word in ceiling for word in ("ALL", "DEFAULT", "BF16", "FP16", "AMX", "AVX10"))
    return has_onednn() and allowed and torch.cpu._is_avx512_bf16_supported()


def has_arm_bf16() -> bool:
    """As on Graviton 3 and other Neoverse V or N2 cores, where torch's own layers use it."""
    arm = platform.machine().lower() in ("aarch64", "arm64")
    return arm and torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


@cache
def has_int8() -> bool:
    """Whether bytes are multiplied exactly, as with VNNI or AMX. Older instructions saturate at 16 bits."""
    if not has_onednn():
        return False
    size = 64
    inputs = torch.full((size, size), 255, dtype=torch.uint8)
    weights = torch.ops.onednn.qlinear_prepack(torch.full((size, size), 127, dtype=torch.int8), None)
    scales, zeros = torch.ones(size), torch.zeros(size, dtype=torch.long)
    product = torch.ops.onednn.qlinear_pointwise(
        inputs, 1.0, 0, weights, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )
    return bool((product == size * 255 * 127).all())
