"""Patch tokens: what transformers gives, merged without losing a small object, within the cache's budget."""

from dataclasses import replace

import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st
from torch import cosine_similarity

from alf_surg.backbones.backbone import weights_hash
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.merging import as_bytes, merge_tokens
from alf_surg.video.frames import frames_at
from alf_surg.video.scene import Scene
from tests.backbones.models import cached_repo, save_model

PICTURE = Scene(1).picture("Clipping", 0.5, 0)


@pytest.fixture
def patched(embedder):
    return embedder.using(replace(embedder.features, size=96, patches=8))


@pytest.mark.parametrize("kind", ["siglip", "clip", "dinov2", "vit-classifier"])
def test_the_grid_is_that_of_transformers_at_another_size_and_depth(kind, tmp_path):
    embedder = Embedder(save_model(kind, tmp_path), device="cpu")
    embedder = embedder.using(replace(embedder.features, layer=1, size=96, patches=4))
    model = hf.AutoModel.from_pretrained(tmp_path)
    vision = getattr(model, "vision_model", model)
    (blocks,) = (module for module in vision.modules() if isinstance(module, torch.nn.ModuleList))
    del blocks[1:]
    pixels = embedder._frozen.preprocessing([PICTURE])
    expected = vision(pixels, interpolate_pos_encoding=True).last_hidden_state[0, -36:].view(6, 6, 64)
    assert cosine_similarity(embedder.patch_grid(PICTURE), expected, dim=-1).min() > 0.9999
    assert embedder.embed_frames([(0, PICTURE)]).patches.shape == (1, 4, embedder.backbone.patch_dim)


def test_a_resnet_has_no_patches(tmp_path):
    embedder = Embedder(save_model("resnet", tmp_path), device="cpu")
    assert embedder.backbone.patch_features == embedder.features
    assert embedder.using(replace(embedder.features, patches=4)).embed_frames([(0, PICTURE)]).patches is None


def test_patches_depend_on_the_frame_alone_and_are_cached_apart(embedder, patched, operation, embedded):
    assert embedder.embed(operation, [30]).patches is None
    first, again = patched.embed(operation, [5, 30, 90]), patched.embed(operation, [30])
    assert (len(embedded), first.patches.dtype) == (4, torch.int8)
    assert torch.equal(again.patches, first.patches[1:2])
    assert torch.equal(patched.embed_frames(frames_at(operation, [30])).patches, again.patches)
    assert patched.embed(operation, []).patches.shape == (0, 8, 64)


def test_a_frame_of_the_default_backbone_takes_at_most_16_kb(operation, tmp_path):
    embedder = Embedder(cached_repo(DEFAULT_BACKBONE), cache=tmp_path)
    assert embedder.using(embedder.backbone.patch_features).embed(operation, range(4)).patches.shape == (4, 36, 384)
    assert embedder.cache.holdings()[0].size <= 4 * 16_000


@given(st.integers(0, 1000), st.integers(0, 63))
def test_one_odd_patch_survives_merging(seed, place):
    random = torch.Generator().manual_seed(seed)
    tissue, instrument = torch.randn(2, 96, generator=random)
    tokens = tissue + 0.3 * torch.randn(1, 64, 96, generator=random)
    tokens[0, place] = instrument
    assert cosine_similarity(as_bytes(merge_tokens(tokens, 4))[0].float(), instrument[None]).max() > 0.999


def test_a_frame_of_one_color_merges_into_itself():
    assert torch.allclose(merge_tokens(torch.ones(1, 9, 4), 16), torch.full((1, 16, 4), 0.5))


def test_changed_weights_count_and_must_be_those_described(patched, operation):
    weights = {"vision_model.post_layernorm.bias": torch.linspace(-1, 1, 64)}
    tuned = replace(patched.features, tuned=weights_hash(weights))
    before = patched.embed(operation, [5]).patches
    assert not torch.equal(patched.using(tuned, weights).embed(operation, [5]).patches, before)
    assert torch.equal(patched.embed_frames(frames_at(operation, [5])).patches, before)
    with pytest.raises(AlfSurgError, match="adapted weights are missing"):
        patched.using(tuned)


@pytest.mark.parametrize("change", [{"size": 10**6}, {"patches": None}, {"layer": "8"}, {"revision": "other"}])
def test_features_that_cannot_be_are_refused(embedder, change):
    with pytest.raises(AlfSurgError, match="features"):
        embedder.using(replace(embedder.features, **change))
