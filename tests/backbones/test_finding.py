"""Finding a backbone on the Hub, in its cache and on disk, and saying why not."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from alf_surg.backbones.load import load_backbone
from alf_surg.backbones.untrained import save_untrained
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import BackbonePin
from alf_surg.embedding.embedder import Embedder
from alf_surg.video.scene import Scene
from tests.hub.server import hub  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def folder(tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.setenv("ALF_SURG_HOME", str(tmp_path / "home"))
    return shutil.copytree(tiny_backbone, tmp_path / "backbone")


def retrain(folder, drop=None):
    weights = {key: value + 0.01 for key, value in load_file(folder / "model.safetensors").items() if key != drop}
    (folder / "model.safetensors").unlink()
    save_file(weights, folder / "model.safetensors")


def outputs(source, cache):
    embedder = Embedder(source, cache=cache)
    return torch.cat([embedder.embed_pictures([Scene(0).picture("Bagging", 0, 0)]), embedder.embed_texts(["a bag"])])


def test_a_pin_outlasts_later_commits_and_a_revision_can_be_named(hub, folder, tmp_path):
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    (folder / "flax_model.msgpack").write_text("unneeded")
    first = hub.add("lab/encoder", folder)
    pin, expected = load_backbone("lab/encoder").pin, outputs(folder, tmp_path / "a")
    assert (pin.id, pin.revision, pin.license) == ("lab/encoder", first, "mit")
    retrain(folder)
    second = hub.add("lab/encoder", folder)
    assert load_backbone(f"lab/encoder@{second}").pin.revision == second
    assert torch.equal(outputs(pin, tmp_path / "b"), expected)
    assert not any("msgpack" in request.path for request in hub.requests)


def test_once_cached_it_asks_the_hub_nothing(hub, folder, tmp_path):
    hub.add("lab/encoder", folder)
    pin = load_backbone("lab/encoder").pin
    hub.requests.clear()
    assert torch.equal(outputs("lab/encoder", tmp_path / "a"), outputs(pin, tmp_path / "b"))
    assert hub.requests == []


@pytest.mark.parametrize("outage", ["offline mode", "no network"])
def test_one_fetched_by_commit_is_found_by_its_id_alone_without_the_hub(hub, folder, monkeypatch, outage):
    commit = hub.add("lab/encoder", folder)
    load_backbone(BackbonePin("lab/encoder", commit))
    hub.stop() if outage == "no network" else monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert {load_backbone(name).pin.revision for name in ("lab/encoder", f"lab/encoder@{commit[:8]}")} == {commit}
    with pytest.raises(AlfSurgError, match="carry one over"):
        load_backbone("lab/encoder@another-branch")


def test_a_download_that_was_stopped_is_finished(hub, folder):
    hub.add("lab/encoder", folder)
    (load_backbone("lab/encoder").folder / "model.safetensors").unlink()
    assert (load_backbone("lab/encoder").folder / "model.safetensors").exists()


def test_the_manuals_steps_carry_it_to_a_machine_that_is_never_online(hub, folder, tmp_path, monkeypatch):
    hub.add("lab/encoder", folder)
    pin = load_backbone("lab/encoder").pin
    with tarfile.open(tmp_path / "backbone.tar", "w", dereference=True) as archive:
        for part in ("refs", "snapshots"):
            archive.add(Path(constants.HF_HUB_CACHE, "models--lab--encoder", part), f"models--lab--encoder/{part}")
    shutil.rmtree(constants.HF_HUB_CACHE)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(AlfSurgError, match=r"lab/encoder: .*offline"):
        load_backbone(pin)
    shutil.unpack_archive(tmp_path / "backbone.tar", constants.HF_HUB_CACHE, filter="data")
    assert load_backbone("lab/encoder").pin == pin
    assert torch.equal(outputs(pin, tmp_path / "a"), outputs(folder, tmp_path / "b"))


@pytest.mark.parametrize(
    ("source", "cause"), [("lab/nothing", "no such repository"), ("siglip", "no such backbone"), ("a/b.pth", "no such")]
)
def test_an_unknown_backbone_gets_a_plain_message(hub, source, cause):
    with pytest.raises(AlfSurgError, match=f"{source}: {cause}"):
        load_backbone(source)


def test_a_local_backbone_that_changed_moved_or_was_never_here(folder, tmp_path, monkeypatch):
    pin, copy = load_backbone(folder).pin, shutil.copytree(folder, tmp_path / "copy")
    retrain(folder)
    with pytest.raises(AlfSurgError, match="backbone has changed since"):
        load_backbone(pin)
    shutil.rmtree(folder)
    with pytest.raises(AlfSurgError, match=r"no longer at .*backbone\. Give it with --backbone"):
        load_backbone(pin)
    assert load_backbone(copy).pin == pin
    assert load_backbone(pin).folder == copy
    monkeypatch.setenv("ALF_SURG_HOME", str(tmp_path / "another machine"))
    with pytest.raises(AlfSurgError, match="this machine has not seen"):
        load_backbone(pin)


def test_other_preprocessing_is_another_backbone(folder):
    before, path = load_backbone(folder).pin, folder / "preprocessor_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"image_mean": [0, 0, 0]}))
    assert load_backbone(folder).pin != before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: retrain(folder, drop="vision_model.head.probe"), "probe is missing"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "weights could not be loaded"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no model.safetensors"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json is missing or damaged"),
        (lambda folder: (folder / "config.json").write_text('{"model_type": "bert"}'), "does not embed pictures"),
        (lambda folder: (folder / "config.json").write_text('{"model_type": "new"}'), "config could not be loaded"),
        (lambda folder: (folder / "preprocessor_config.json").unlink(), "image processor could not be loaded"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer could not be loaded"),
    ],
)
def test_a_broken_backbone_never_runs_on_random_weights(folder, tmp_path, spoil, cause):
    spoil(folder)
    with pytest.raises(AlfSurgError, match=cause):
        outputs(folder, tmp_path / "cache")


def test_the_untrained_backbone_is_always_the_same_and_leaves_the_seed_alone(tiny_backbone, tmp_path):
    state = torch.get_rng_state()
    assert load_backbone(save_untrained(tmp_path)).pin == load_backbone(tiny_backbone).pin
    assert torch.equal(torch.get_rng_state(), state)
