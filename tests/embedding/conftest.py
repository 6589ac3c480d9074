"""An embedder with a cache of its own, and a count of the frames that reach its model."""

import pytest

from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.frozen import FrozenBackbone
from alf_surg.video.find import find_recording


@pytest.fixture
def embedder(tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.setenv("ALF_SURG_CACHE", str(tmp_path / "cache"))
    return Embedder(tiny_backbone, device="cpu")


@pytest.fixture(scope="session")
def operation(sample):
    return find_recording(sample.unseen)


@pytest.fixture
def embedded(monkeypatch):
    """Grows by one for each frame that is embedded."""
    views, plain = [], FrozenBackbone.embed_views
    monkeypatch.setattr(FrozenBackbone, "embed_views", lambda self, batch: views.extend(batch) or plain(self, batch))
    return views
