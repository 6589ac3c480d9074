"""Every kernel against the plain scan, and the plain scan against its closed form."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.functional import selective_scan
from alf_surg.functional.scan import cpu, selective


def inputs(batch, length, channels, states, device="cpu"):
    shapes = [(batch, length, channels)] * 2 + [(channels, states)] + [(batch, length, states)] * 2
    u, delta, A, B, C, state = (torch.randn(shape, device=device) for shape in [*shapes, (batch, channels, states)])
    return [tensor.requires_grad_() for tensor in (u, delta.abs(), -(2 * A).exp(), B, C, state)]


def assert_matches_plain(backend, tensors):
    found = selective_scan(*tensors, backend=backend)
    wanted = selective_scan(*(tensor.double() for tensor in tensors), backend="plain")
    weights = [torch.randn_like(output) for output in found]
    found, wanted = ((*outputs, *torch.autograd.grad(outputs, tensors, weights)) for outputs in (found, wanted))
    for ours, exact in zip(found, wanted, strict=True):
        torch.testing.assert_close(ours, exact.float(), rtol=1e-4, atol=1e-5 * (1 + exact.abs().max().item()))


def test_the_plain_scan_is_the_closed_form():
    u, delta, A, B, C, state = (tensor.double() for tensor in inputs(2, 7, 3, 4))
    elapsed = delta.cumsum(1)[..., None] * A
    causal = torch.ones(7, 7).tril().bool()[..., None, None]
    decay = torch.where(causal, elapsed[:, :, None] - elapsed[:, None], -torch.inf).exp()
    states = torch.einsum("btscn,bsc,bsn->btcn", decay, delta * u, B) + elapsed.exp() * state[:, None]
    y, last = selective_scan(u, delta, A, B, C, state)
    torch.testing.assert_close(y, torch.einsum("btcn,btn->btc", states, C))
    torch.testing.assert_close(last, states[:, -1])


@given(st.integers(1, 3), st.integers(1, 50), st.sampled_from([1, 7, 192, 200, 400]), st.sampled_from([1, 5, 16]))
def test_numba_matches_in_values_and_gradients(batch, length, channels, states):
    assert_matches_plain("numba", inputs(batch, length, channels, states))


def run_triton(script, **settings):
    """In a process of its own, as Triton reads its settings when it is first imported."""
    pytest.importorskip("triton")
    environment = os.environ | {f"TRITON_{name.upper()}": str(value) for name, value in settings.items()}
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=Path(__file__).parents[2], check=True)


def test_triton_matches_in_the_interpreter():
    """Triton 3.6 makes a loop's bound with `int(array)`, which NumPy 2.5 refuses. The script mends that first."""
    script = """
from triton.runtime import interpreter
patch = interpreter._patch_lang_tensor
def mended(tensor, *rest):
    patch(tensor, *rest)
    tensor.__index__ = lambda self: self.handle.data.item()
interpreter._patch_lang_tensor = mended

from tests.fprl.test_scan import assert_matches_plain, inputs, torch
torch.manual_seed(0)
for shape in (2, 19, 40, 5), (1, 16, 32, 16), (1, 1, 1, 1):
    assert_matches_plain("triton", inputs(*shape))
"""
    run_triton(script, interpret=1)


def test_triton_compiles_for_an_a100(tmp_path):
    """The interpreter accepts Python that the compiler does not."""
    script = """
import triton
from triton.backends.compiler import GPUTarget
from alf_surg.functional.scan import gpu
sizes = {"STATES": 16, "BLOCK": gpu.BLOCK, "CHUNK": gpu.CHUNK}
kinds = dict.fromkeys(sizes, "constexpr") | dict.fromkeys(["length", "states", "channels"], "i32")
for kernel in gpu._forward, gpu._backward:
    source = triton.compiler.ASTSource(kernel, {name: kinds.get(name, "*fp32") for name in kernel.arg_names}, sizes)
    assert triton.compile(source, GPUTarget("cuda", 80, 32), {"num_warps": 1}).asm["cubin"]
"""
    run_triton(script, interpret=0, cache_dir=tmp_path)


def test_a_kernel_is_checked_before_it_is_trusted(monkeypatch):
    works, device, randomness = selective.works.__wrapped__, torch.device("cpu"), torch.get_rng_state()
    with torch.inference_mode():
        assert works("numba", device) and torch.equal(torch.get_rng_state(), randomness)

    def slightly_wrong(*tensors, backward=cpu.KERNELS.backward):
        backward(*tensors)
        tensors[-1].mul_(1.01)

    for broken in (slightly_wrong, None):
        monkeypatch.setattr(cpu, "KERNELS", cpu.KERNELS._replace(backward=broken))
        with pytest.warns(AlfSurgWarning, match="does not work here"):
            assert not works("numba", device)


def test_threads_change_no_bit(monkeypatch):
    monkeypatch.setattr(cpu, "WORK_PER_THREAD", 1)
    tensors, results = inputs(3, 20, 400, 16), []
    for threads in (1, 4):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        y = selective_scan(*tensors).y
        results.append([y, *torch.autograd.grad(y.sum(), tensors)])
    assert all(map(torch.equal, *results))


def test_a_scan_goes_on_from_its_state_and_leaves_its_inputs_alone():
    u, delta, A, B, C, _ = inputs(2, 30, 8, 1)
    first = selective_scan(u[:, :11], delta[:, :11], A, B[:, :11], C[:, :11])
    kept = first.state.clone()
    rest = selective_scan(u[:, 11:], delta[:, 11:], A, B[:, 11:], C[:, 11:], first.state)
    torch.testing.assert_close(torch.cat([first.y, rest.y], dim=1), selective_scan(u, delta, A, B, C).y)
    assert torch.equal(first.state, kept)


def test_half_precision_keeps_its_state_in_fp32():
    y, state = selective_scan(*(tensor.bfloat16() for tensor in inputs(1, 5, 4, 2)))
    assert (y.dtype, state.dtype) == (torch.bfloat16, torch.float32)


def test_a_nan_is_not_swallowed():
    u, delta, A, B, C, _ = (tensor.detach() for tensor in inputs(1, 3, 32, 2))
    A[3, 0] = delta[0, 0, 5] = torch.nan
    assert selective_scan(u, delta, A, B, C).y[0, -1].isnan().nonzero().flatten().tolist() == [3, 5]


def test_what_would_read_out_of_bounds_is_refused():
    u, delta, A, B, C, _ = inputs(2, 5, 4, 3)
    with pytest.raises(ValueError, match="Shapes do not fit"):
        selective_scan.__wrapped__(u, delta, A, B[:, :4], C)
    with pytest.raises(AlfSurgError, match="no such scan"):
        selective_scan(u, delta, A, B, C, backend="cuda")
