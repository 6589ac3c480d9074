"""The SurgVLP family, on checkpoints built in the official layout. The real ones were never opened."""

import os
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import torch
import transformers as hf
from huggingface_hub import constants, try_to_load_from_cache
from PIL import Image
from safetensors.torch import load_file

from alf_surg.backbones import checkpoints
from alf_surg.backbones.load import load_backbone
from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.video.scene import Scene
from tests.backbones.models import cached_repo, official_checkpoint, save_release, small_bert, small_torchvision_resnet


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ALF_SURG_HOME", str(tmp_path / "home"))


def long_form(bert, tokenizer, text):
    """The authors' pooling, step by step: pieces into words, a mean over 77 slots, a sum over four layers."""
    tokens = tokenizer(text, padding="max_length", truncation=True, max_length=77, return_tensors="pt")
    layers = torch.cat(bert(**tokens, output_hidden_states=True).hidden_states[-4:])
    words = []
    for position, piece in enumerate(tokenizer.convert_ids_to_tokens(tokens["input_ids"][0])):
        words.append(layers[:, position] + (words.pop() if piece.startswith("##") else 0))
        if piece == "[SEP]":
            break
    return torch.stack(words + [torch.zeros_like(words[0])] * (77 - len(words))).mean(0).sum(0)


@torch.no_grad()
def test_a_full_size_checkpoint_gives_the_towers_that_it_was_built_from(tmp_path):
    repos = ("timm/resnet50.a1_in1k", "microsoft/resnet-50", "google-bert/bert-base-cased")
    timm, resnet, bert = (try_to_load_from_cache(cached_repo(repo), "model.safetensors") for repo in repos)
    resnet, bert_folder = hf.AutoModel.from_pretrained(os.path.dirname(resnet)), os.path.dirname(bert)  # noqa: PTH120
    bert = hf.BertModel.from_pretrained(bert_folder)
    checkpoint = official_checkpoint(load_file(timm), bert)
    assert len(checkpoint) == 520
    torch.save(checkpoint, tmp_path / "SurgVLP.pth")
    backbone = load_backbone(tmp_path / "SurgVLP.pth")

    pixels = backbone.preprocessing([Scene(0).picture("Clipping", 0.5, 0)])
    projection = (checkpoint[f"backbone_img.global_embedder.{name}"] for name in ("weight", "bias"))
    expected = torch.nn.functional.linear(resnet(pixels).pooler_output.flatten(1), *projection)
    assert torch.allclose(backbone.load_image_tower()(pixels), expected, atol=1e-4)

    tower, texts = backbone.load_text_tower(), ["Abnormality", "The hook dissects the cystic duct. " * 9]
    assert tower.tokenizer.tokenize(texts[0]) == ["abnormal", "##ity"]
    tokenizer = hf.BertTokenizer.from_pretrained(bert_folder, do_lower_case=True)
    assert torch.allclose(tower(texts), torch.stack([long_form(bert, tokenizer, text) for text in texts]), atol=1e-4)


def test_text_is_lower_cased_and_pooled_as_the_authors_do(tmp_path):
    bert = small_bert()
    tower = load_backbone(
        save_release(tmp_path, official_checkpoint(small_torchvision_resnet(), bert))
    ).load_text_tower()
    texts = ["Hooks cut", "a " * 100]
    assert tower.tokenizer.tokenize("Hooks") == ["hook", "##s"]
    assert torch.allclose(tower(texts), torch.stack([long_form(bert, tower.tokenizer, t) for t in texts]), atol=1e-5)


def test_the_preprocessing_is_the_authors(tmp_path):
    picture = Scene(0).picture("Clipping", 0.5, 0)
    view = np.asarray(Image.fromarray(picture).resize((640, 360), Image.Resampling.BILINEAR))[68:292, 208:432]
    expected = (view / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    pixels = load_backbone(save_release(tmp_path)).preprocessing([picture])[0].permute(1, 2, 0)
    assert np.abs(pixels.numpy() - expected).max() < 0.02


def test_the_zip_the_pth_and_the_renamed_zip_are_one_backbone_converted_once(tmp_path, monkeypatch):
    archive = save_release(tmp_path)
    first = load_backbone(archive)
    assert (first.pin.id, first.pin.license) == ("peskavlp", "cc-by-nc-sa-4.0")
    monkeypatch.delattr(checkpoints, "_read_tensors")
    others = [load_backbone(archive.with_suffix(".pth")), load_backbone(archive.rename(tmp_path / "weights.pth"))]
    assert {(other.pin.revision, other.folder) for other in others} == {(first.pin.revision, first.folder)}


def test_a_training_checkpoint_is_unwrapped(tmp_path):
    weights = official_checkpoint(small_torchvision_resnet(), small_bert())
    wrapped = {"epoch": 3, "state_dict": {f"module.{key}": value for key, value in weights.items()}, "optimizer": {}}
    tower = load_backbone(save_release(tmp_path, wrapped)).load_image_tower()
    assert torch.equal(tower.projection.weight, weights["backbone_img.global_embedder.weight"])


def test_a_missing_tensor_is_refused_and_nothing_is_kept(tmp_path):
    weights = official_checkpoint(small_torchvision_resnet(), small_bert())
    del weights["backbone_img.model.layer2.0.bn2.bias"]
    with pytest.raises(AlfSurgError, match=r"PeskaVLP\.zip: not a SurgVLP-family"):
        load_backbone(save_release(tmp_path, weights))
    assert not list(tmp_path.glob("home/converted/*"))


def test_a_pickle_that_names_code_is_not_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(AlfSurgError, match="names code"):
        load_backbone(save_release(tmp_path, {"weights": Payload()}))
    assert not (tmp_path / "ran").exists()


def test_a_zip_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "HecVL.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("HecVL.pth", bytes(2 * 10**6))
    with pytest.raises(AlfSurgError, match="unpacks to more than"):
        load_backbone(tmp_path / "HecVL.zip")


def test_a_release_is_downloaded_once_when_it_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    pin = load_backbone(save_release(tmp_path, name="HecVL")).pin
    monkeypatch.setenv("ALF_SURG_HOME", str(tmp_path / "another machine"))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name, file in (("hecvl", "HecVL.zip"), ("surgvlp", "gone.zip")):
            release = checkpoints.Release(f"http://127.0.0.1:{server.server_port}/{file}")
            monkeypatch.setitem(checkpoints.RELEASES, name, release)
        with pytest.warns(AlfSurgWarning, match="non-commercial"):
            assert load_backbone(pin).dim == 64
            with pytest.raises(AlfSurgError, match=r"could not be downloaded.*gone\.zip yourself"):
                load_backbone("surgvlp")
        server.shutdown()
    assert load_backbone("HecVL").pin == pin
