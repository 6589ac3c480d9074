"""Needs CUDA, and nothing from outside: the backbone is built from its config and the video is synthetic."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from alf_surg import AlfSurgForPhaseRecognition, Embedder, fit, recognize

# Accelerate fixes its precision for a whole process, so the mixed-precision fit gets its own.
FIT = """
import sys
from accelerate import Accelerator
from alf_surg import Embedder, fit

videos, labels, backbone, method, out = sys.argv[1:]
accelerator = Accelerator(mixed_precision="bf16")
assert accelerator.device.type == "cuda"
fit(videos, labels, backbone=Embedder(backbone, device="cuda"), method=method, accelerator=accelerator, out=out)
"""


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("method", ["paper", "workflow"])
def test_mixed_precision_on_cuda_agrees_with_the_cpu(sample, tiny_backbone, tmp_path, method):
    subprocess.run(
        [sys.executable, "-c", FIT, sample.videos, sample.labels, tiny_backbone, method, tmp_path], check=True
    )
    with torch.autocast("cuda", torch.bfloat16):
        model = AlfSurgForPhaseRecognition.from_pretrained(tmp_path).cuda()
        fast = recognize(model, sample.unseen, backbone=Embedder(tiny_backbone, device="cuda"))
    on_cpu = Embedder(tiny_backbone, device="cpu", precision="fp32")
    plain = recognize(fit(sample.videos, sample.labels, backbone=on_cpu, method=method), sample.unseen, backbone=on_cpu)
    first, second = (timeline.indices_at(np.arange(140), plain.phases) for timeline in (fast, plain))
    assert np.mean(first == second) > 0.95
