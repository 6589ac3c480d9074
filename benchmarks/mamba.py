"""One Mamba mixer at the published shapes against its peers, in one run, on a GPU if there is one.

    python benchmarks/mamba.py [--threads 1] [--batch 2] [--step]

`--step` times a whole pre-training step of `small` instead, once with each scan that runs here.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib.util import find_spec
from unittest import mock

import mambapy.mamba
import numpy as np
import torch
from torch import Tensor, nn
from transformers import MambaConfig
from transformers.models.mamba import modeling_mamba

from alf_surg.fprl.encoders import new_student
from alf_surg.functional import selective_scan
from alf_surg.models.fprl.objective import FprlForPreTraining, Objective
from alf_surg.nn import MambaMixer

WIDTH, LENGTH = 384, 392
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
HAS_MAMBA_SSM = DEVICE.type == "cuda" and find_spec("mamba_ssm") is not None


def milliseconds(work: Callable[[], object], budget: float = 2.0) -> float:
    """The best of as many runs as fit in the budget. The first may compile, and counts only if it is the only one."""
    runs: list[float] = []
    while sum(runs) < budget or (len(runs) < 3 and runs[-1] < 2 * budget):
        began = time.perf_counter()
        work()
        if DEVICE.type == "cuda":
            torch.cuda.synchronize()
        runs.append(time.perf_counter() - began)
    return 1000 * min(runs)


def megabytes(work: Callable[[], object]) -> float:
    """The peak of what torch allocates during the work. Numba's scratch, under 0.2 MB a thread, is not in it."""
    if DEVICE.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        work()
        return (torch.cuda.max_memory_allocated() - before) / 1e6
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    events = sorted(profile.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    return np.cumsum([event.nbytes() for event in events if event.name() == "[memory]"]).max() / 1e6


def peers(ours: MambaMixer) -> dict[str, nn.Module]:
    found = {
        "mambapy": mambapy.mamba.MambaBlock(mambapy.mamba.MambaConfig(d_model=WIDTH, n_layers=1)),
        "transformers": modeling_mamba.MambaMixer(MambaConfig(hidden_size=WIDTH, use_mambapy=False), layer_idx=0),
    }
    if HAS_MAMBA_SSM:
        from mamba_ssm import Mamba

        found["mamba-ssm"] = Mamba(WIDTH)
    for peer in found.values():
        peer.load_state_dict(ours.state_dict())
    return found


def compare_mixers(batch: int) -> None:
    ours, tokens = MambaMixer(WIDTH).to(DEVICE), torch.randn(batch, LENGTH, WIDTH, device=DEVICE, requires_grad=True)
    ours(tokens).sum().backward()
    rows = {}
    for name, mixer in {"alf-surg": ours, **peers(ours)}.items():
        forward = torch.no_grad()(partial(mixer.to(DEVICE), tokens))
        torch.testing.assert_close(forward(), ours(tokens), rtol=1e-3, atol=1e-3)

        def both_ways(mixer: nn.Module = mixer) -> None:
            torch.autograd.grad(mixer(tokens).sum(), [tokens, *mixer.parameters()])

        rows[name] = np.array([milliseconds(forward), milliseconds(both_ways), megabytes(both_ways)])
    print("| mixer | forward, ms | with backward, ms | peak memory, MB |\n|---|---|---|---|")
    for name, row in rows.items():
        cells = [f"{value:.1f} ({ratio:.1f}x)" for value, ratio in zip(row, row / rows["alf-surg"], strict=True)]
        print(f"| {name} | {' | '.join(cells)} |")


def mamba_ssm_scan(u: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, state: None) -> tuple[Tensor, None]:
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

    return selective_scan_fn(u.mT, delta.to(u.dtype).mT, A, B.mT, C.mT).mT, None


@contextmanager
def scanning_with(name: str) -> Iterator[None]:
    scan = mamba_ssm_scan if name == "mamba-ssm" else partial(selective_scan, backend=name)
    with mock.patch("alf_surg.nn.mamba.selective_scan", scan):
        yield


def step_milliseconds(batch: int) -> float:
    """The student's side of a step, without reading video or running the teacher."""
    model = FprlForPreTraining(new_student("small", 0), Objective(), WIDTH).to(DEVICE).train()
    views = torch.randn(3, batch, 2, 3, 224, 224, device=DEVICE)
    teacher = torch.randn(batch, 2, 196, WIDTH, device=DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16) if DEVICE.type == "cuda" else nullcontext():
            loss = model(*views, teacher).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    step()
    return milliseconds(step)


def compare_steps(batch: int) -> None:
    print("| scan | a step, ms |\n|---|---|")
    for name in ["triton" if DEVICE.type == "cuda" else "numba", "plain", *["mamba-ssm"] * HAS_MAMBA_SSM]:
        with scanning_with(name):
            print(f"| {name} | {step_milliseconds(batch):.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--batch", type=int, default=2)
    parser.add_argument("--step", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    (compare_steps if options.step else compare_mixers)(options.batch)
