"""Which device and which number format are fastest here."""

import os

import torch

from alf_surg.core.errors import AlfSurgError

PRECISIONS = ("auto", "fp32", "bf16", "fp16", "int8")


def choose_device(device: str | torch.device | None) -> torch.device:
    """The one given, or else this process's GPU, Apple's, or the CPU."""
    if device is None:
        if torch.cuda.is_available():
            return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError):
        raise AlfSurgError(f"{device}: this machine, or this build of torch, has no such device.") from None


def choose_precision(precision: str, device: torch.device, model_type: str) -> str:
    if precision not in PRECISIONS:
        raise AlfSurgError(f"{precision}: not a precision. Choose from {', '.join(PRECISIONS)}.")
    if precision != "auto":
        return precision
    return "bf16"
