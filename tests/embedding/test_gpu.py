"""The GPU path, on a backbone built from its config and on synthetic video."""

import pytest
import torch

from alf_surg.backbones.untrained import save_untrained
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.fast import accelerate
from alf_surg.embedding.frozen import GPU_BATCH, FrozenBackbone
from alf_surg.video.frames import read_frames

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return save_untrained(tmp_path_factory.mktemp("base"), "base")


@needs_cuda
@pytest.mark.parametrize("precision", ["auto", "fp32", "bf16", "fp16"])
def test_cuda_agrees_with_the_cpu_and_ignores_the_batch(base, operation, tmp_path, precision):
    embedder = Embedder(base, precision=precision, cache=tmp_path / "all")
    vectors = embedder.embed(operation, range(140)).vectors
    assert (embedder.device.type, vectors.device.type, vectors.dtype) == ("cuda", "cpu", torch.float32)
    exact = Embedder(base, precision="fp32", device="cpu").embed(operation, range(0, 140, 20)).vectors
    assert (vectors[::20] * exact).sum(-1).min() > 0.99
    alone = embedder.with_cache(tmp_path / "one").embed(operation, [70]).vectors
    assert torch.allclose(alone, vectors[70:71], atol=1e-6)


def test_the_gpus_batching_and_mixed_precision_run_on_a_cpu_too(embedder, operation, monkeypatch):
    monkeypatch.setattr(accelerate, "has_bf16", lambda: False)
    pictures = [picture for _, picture in read_frames(operation, 0.5)]
    views = [embedder.backbone.preprocessing.view(picture) for picture in pictures]
    vectors = FrozenBackbone(embedder.backbone, embedder.features, "bf16", embedder.device)._in_batches(views)["vector"]
    assert GPU_BATCH < len(vectors) == len(pictures)
    assert (vectors * embedder.embed_pictures(pictures)).sum(-1).min() > 0.999
