"""SurgeNetDINO, on checkpoints in its layout. The real ones were never opened."""

import pytest
import torch
import transformers as hf
from huggingface_hub import try_to_load_from_cache
from safetensors.torch import load_file

from alf_surg.backbones.checkpoints import SURGENET_FILES, SURGENET_REPO
from alf_surg.backbones.load import load_backbone
from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.embedding.embedder import Embedder
from alf_surg.video.scene import Scene
from tests.backbones.models import cached_repo
from tests.hub.server import hub  # noqa: F401

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ALF_SURG_HOME", str(tmp_path / "home"))


def small_checkpoint():
    layers = {"attn.qkv": (192, 64), "attn.proj": (64, 64), "mlp.fc1": (256, 64), "mlp.fc2": (64, 256)}
    layers = {f"blocks.0.{name}": shape for name, shape in (layers | {"norm1": (64,), "norm2": (64,)}).items()}
    shapes = {"cls_token": (1, 1, 64), "mask_token": (1, 64), "pos_embed": (1, 37, 64)}
    shapes |= {"blocks.0.ls1.gamma": (64,), "blocks.0.ls2.gamma": (64,)}
    for name, shape in (layers | {"patch_embed.proj": (64, 3, 14, 14), "norm": (64,)}).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return {name: torch.randn(shape) for name, shape in shapes.items()}


@torch.no_grad()
def test_timms_copy_of_dinov2_becomes_transformers_own(tmp_path):
    timm = try_to_load_from_cache(cached_repo("timm/vit_small_patch14_dinov2.lvd142m"), "model.safetensors")
    torch.save(load_file(timm), tmp_path / "dinov2.pth")
    backbone, pixels = load_backbone(tmp_path / "dinov2.pth"), torch.randn(1, 3, 56, 56)
    expected = hf.AutoModel.from_pretrained(cached_repo("facebook/dinov2-small"))(pixels).pooler_output
    assert torch.allclose(backbone.load_image_tower()(pixels), expected, atol=1e-4)
    assert (backbone.pin.id, backbone.pin.license) == ("local", "unknown")


def test_it_is_fetched_by_name_once_with_its_licence_and_by_its_pin_elsewhere(hub, tmp_path, monkeypatch):
    (release := tmp_path / "release").mkdir()
    torch.save(small_checkpoint(), release / SURGENET_FILES["surgenet"])
    hub.add(SURGENET_REPO, release)
    with pytest.warns(AlfSurgWarning, match="non-commercial"):
        features = load_backbone("surgenet").patch_features
    assert (features.backbone, features.license, features.size) == ("surgenet", "cc-by-nc-sa-4.0", 84)
    hub.requests.clear()
    monkeypatch.setenv("ALF_SURG_HOME", str(tmp_path / "another home"))
    assert Embedder(features).patch_grid(Scene(0).picture("Bagging", 0, 0)).shape == (6, 6, 64)
    assert load_backbone(release / SURGENET_FILES["surgenet"]).pin == features.pin
    assert hub.requests == []


@pytest.mark.parametrize("change", [{"register_tokens": torch.zeros(1, 4, 64)}, {"norm.bias": torch.zeros(3)}])
def test_another_architecture_is_refused(tmp_path, change):
    torch.save(small_checkpoint() | change, tmp_path / "other.pth")
    with pytest.raises(AlfSurgError, match=r"other\.pth: not a DINOv2 checkpoint"):
        load_backbone(tmp_path / "other.pth")
