"""What every backbone promises, in every precision."""

import numpy as np
import pytest
import torch
import transformers as hf
from torch import cosine_similarity

from alf_surg.backbones.load import load_backbone
from alf_surg.core.errors import AlfSurgError
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.fast.processor import has_int8, has_onednn
from alf_surg.video.crop import crop_margins
from alf_surg.video.find import find_recording
from alf_surg.video.frames import frames_at, read_frames
from alf_surg.video.scene import PHASES, Scene
from tests.backbones.models import KINDS, cached_repo, save_model, save_release


@pytest.fixture(scope="module")
def pictures():
    scene = Scene(1)
    return [scene.picture(phase, 0.5, 0) for phase in PHASES[:3]]


@pytest.fixture(scope="module", params=[*KINDS, "surgvlp"])
def backbone(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return load_backbone(save_release(folder) if request.param == "surgvlp" else save_model(request.param, folder))


def stock(backbone, pictures):
    """What transformers itself makes of the pictures."""
    model = hf.AutoModel.from_pretrained(backbone.folder)
    inputs = hf.AutoImageProcessor.from_pretrained(backbone.folder)([*map(crop_margins, pictures)], return_tensors="pt")
    with torch.no_grad():
        output = getattr(model, "get_image_features", model)(**inputs)
    return output.last_hidden_state[:, 0] if model.config.model_type == "vit" else output.pooler_output.flatten(1)


def test_the_image_tower_has_the_stated_size_and_can_be_trained(backbone, pictures):
    tower = backbone.load_image_tower()
    vectors = tower(backbone.preprocessing(pictures))
    assert vectors.shape == (3, backbone.dim)
    vectors.square().sum().backward()
    assert sum(parameter.grad is not None for parameter in tower.parameters()) > 10
    assert not any(getattr(module, "use_kernels", False) for module in tower.modules())  # code from the Hub
    assert not any("text_model" in name for name, _ in tower.named_parameters())


def test_it_agrees_with_the_stock_processor_and_model(backbone, pictures):
    if backbone.settings["model_type"] == "surgvlp":
        pytest.skip("has its own oracles")
    ours, expected = backbone.load_image_tower()(backbone.preprocessing(pictures)), stock(backbone, pictures)
    assert (ours - expected).norm() < 0.01 * expected.norm()


@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-5), ("bf16", 0.03), ("int8", 0.04), ("int7", 0.06)])
def test_fast_paths_are_true_to_the_plain_tower_and_ignore_the_batch(backbone, pictures, precision, error):
    if precision in ("int8", "int7") and not (
        backbone.patch_dim and (has_int8 if precision == "int8" else has_onednn)()
    ):
        with pytest.raises(AlfSurgError, match=f"{precision} needs"):
            Embedder(backbone, precision=precision, device="cpu")
        return
    embedder = Embedder(backbone, precision=precision, device="cpu")
    expected = torch.nn.functional.normalize(backbone.load_image_tower()(backbone.preprocessing(pictures)), dim=-1)
    vectors = embedder.embed_pictures(pictures)
    assert (vectors - expected).norm(dim=-1).max() < error
    assert torch.equal(embedder.embed_pictures(pictures[1:2]), vectors[1:2])


def test_texts_share_the_images_space_or_are_refused(backbone, tmp_path):
    embedder, texts = Embedder(backbone, cache=tmp_path / "one"), ["a hook", "clips " * 200, "胆嚢"]
    if not backbone.has_text:
        with pytest.raises(AlfSurgError, match="vision-only"):
            embedder.embed_texts(texts)
        return
    vectors = embedder.embed_texts(texts)
    assert torch.allclose(vectors, torch.nn.functional.normalize(backbone.load_text_tower()(texts), dim=-1), atol=1e-5)
    assert vectors.shape == (3, backbone.dim)
    assert torch.equal(embedder.with_cache(tmp_path / "other").embed_texts(texts[:1]), vectors[:1])


def test_its_pin_finds_it_again_and_holds_no_path(backbone):
    assert load_backbone(backbone.pin).folder == backbone.folder
    assert "/" not in repr(backbone.pin)


@pytest.mark.parametrize("repo", ["google/siglip-base-patch16-224", "facebook/dinov2-small", "microsoft/resnet-50"])
def test_real_models_keep_their_cosine_on_real_frames(real_data, repo):
    embedder = Embedder(cached_repo(repo))
    pictures = [picture for _, picture in read_frames(real_data / "condensed" / "video67.mp4", 1 / 200)]
    hardest = frames_at(find_recording(real_data / "operations" / "video05.mp4"), [844, 2332])  # most hurt by rounding
    pictures += [picture for _, picture in hardest]
    assert cosine_similarity(embedder.embed_pictures(pictures), stock(embedder.backbone, pictures)).min() > 0.99


def test_siglips_text_embedding_is_that_of_transformers():
    backbone, texts = load_backbone(cached_repo("google/siglip-base-patch16-224")), ["A hook opens the peritoneum."]
    tokens = hf.AutoProcessor.from_pretrained(backbone.folder)(text=texts, padding="max_length", return_tensors="pt")
    expected = hf.AutoModel.from_pretrained(backbone.folder).get_text_features(**tokens).pooler_output
    assert np.isclose(cosine_similarity(Embedder(backbone).embed_texts(texts), expected).item(), 1, atol=1e-5)
