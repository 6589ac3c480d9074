"""The integer formats really multiply bytes, and int7 is exact where int8 would saturate."""

import os
import subprocess
import sys
from collections import Counter

import pytest
import torch

from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.fast.processor import has_int8, has_onednn
from alf_surg.video.scene import Scene

pytestmark = pytest.mark.skipif(not has_onednn(), reason="needs an x86 processor")

# After the rotation every input is at its largest, and so is every weight: the worst case for 16-bit sums.
WORST_CASE = """
import torch
from alf_surg.embedding.fast.int8 import Int8Linear
spike = torch.zeros(64, 64).index_fill_(1, torch.arange(4), 1)
print(*(Int8Linear(spike, torch.zeros(64), torch.float32, bits)(spike.clone()).mean().item() for bits in (7, 8)))
"""


@pytest.mark.parametrize(("precision", "in_bytes"), [("fp32", 0), ("int7", 4), ("int8", 4)])
def test_every_block_but_the_first_multiplies_bytes(tiny_backbone, precision, in_bytes):
    if precision == "int8" and not has_int8():
        pytest.skip("needs VNNI or AMX")
    frozen = Embedder(tiny_backbone, precision=precision, device="cpu")._frozen
    pixels, tower = frozen.preprocessing([Scene(0).picture("Bagging", 0, 0)]), frozen.image_tower()
    with torch.profiler.profile() as profile:
        tower(pixels)
    calls = Counter(event.name for event in profile.events())
    assert (calls["onednn::qlinear_pointwise"], calls["mkldnn::_linear_pointwise"]) == (in_bytes, 8 - in_bytes)


def test_int7_does_not_saturate_with_avx2_alone():
    held = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    int7, int8 = map(float, subprocess.check_output([sys.executable, "-c", WORST_CASE], env=held).split())
    assert int7 == pytest.approx(4)
    assert int8 != pytest.approx(4, abs=1)
