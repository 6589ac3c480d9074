import json
import stat

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoModelForVideoClassification

from alf_surg import AlfSurgConfig, AlfSurgError, AlfSurgForPhaseRecognition, Procedure
from alf_surg.core.errors import AlfSurgWarning
from alf_surg.workflow import HMMSettings
from tests.model.conftest import recording


@pytest.mark.parametrize("loader", [AlfSurgForPhaseRecognition, AutoModel, AutoModelForVideoClassification])
def test_every_tensor_and_probability_survives(model, tmp_path, loader):
    for tensor in model.state_dict().values():
        tensor *= 1 + 0.01 * torch.rand_like(tensor)
    model.save_pretrained(tmp_path)
    loaded, (frames, _) = loader.from_pretrained(tmp_path), recording()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["README.md", "config.json", "model.safetensors"]
    assert len({stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}) == 1
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert np.array_equal(loaded.decode(frames).probabilities, model.decode(frames).probabilities)
    assert loaded.config.label2id == {"A": 0, "B": 1, "C": 2}


def test_every_setting_is_saved_so_that_new_defaults_change_no_adapter(build, tmp_path):
    model = build("workflow")
    model.decoder.settings = HMMSettings(online={"gain": 0.01})
    model.save_pretrained(tmp_path)
    stored = json.loads((tmp_path / "config.json").read_text())["modules"]["decoder"]["settings"]
    assert stored.keys() == HMMSettings.model_fields.keys()
    assert AlfSurgForPhaseRecognition.from_pretrained(tmp_path).decoder.settings == model.decoder.settings


def test_shards_load_and_leave_nothing_stale(model, tmp_path):
    model.save_pretrained(tmp_path, max_shard_size=200)
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    torch.testing.assert_close(AlfSurgForPhaseRecognition.from_pretrained(tmp_path).state_dict(), model.state_dict())
    with pytest.warns(AlfSurgWarning):
        model.save_pretrained(tmp_path)
    assert [path.name for path in tmp_path.glob("model*")] == ["model.safetensors"]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_spares_the_decoders_statistics(build, tmp_path, dtype):
    model, (frames, _) = build("workflow"), recording()
    statistics, expected = {k: v.clone() for k, v in model.decoder.state_dict().items()}, model.decode(frames)
    model.save_pretrained(tmp_path / "full")
    model.to(dtype).save_pretrained(tmp_path / "half")
    load = AlfSurgForPhaseRecognition.from_pretrained
    for half in (model, load(tmp_path / "half"), load(tmp_path / "full", dtype=dtype)):
        assert half.dtype == half(frames.vectors[None, :8].to(dtype)).logits.dtype == dtype
        torch.testing.assert_close(half.decoder.state_dict(), statistics, atol=0, rtol=0)
        np.testing.assert_allclose(half.decode(frames).probabilities, expected.probabilities, atol=0.05)


def test_an_output_can_be_a_tuple(model):
    frames = recording()[0].vectors[None, :8]
    loss, logits = model(frames, torch.tensor([0]), return_dict=False)
    assert torch.equal(logits, model(frames, return_dict=True).logits) and loss > 0


@pytest.mark.parametrize("method", ["workflow", "paper"])
def test_an_adapter_for_twelve_phases_is_under_10_mb(tmp_path, method):
    config = AlfSurgConfig(procedure=Procedure.load("gastric-bypass").to_dict(), method=method)
    AlfSurgForPhaseRecognition(config).save_pretrained(tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 10e6


def test_an_unfitted_adapter_refuses():
    with pytest.raises(AlfSurgError, match="not been fitted"):
        AlfSurgForPhaseRecognition(AlfSurgConfig(dim=4))(torch.randn(1, 8, 4))


def test_embeddings_of_another_width_are_refused(build):
    with pytest.raises(AlfSurgError, match="13 dimensions"):
        build()(torch.randn(1, 8, 13))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "newer"),
        ({"format_version": None}, "damaged"),
        ({"dim": 13}, "do not fit"),
        ({"modules": {"scorer": {"type": "RidgeScorer"}}}, "do not fit"),
        ({"modules": {"decoder": {"type": "HMMDecoder", "settings": {"passes": 10**9}}}}, "damaged"),
        ({"modules": {"decoder": {"type": "os.system"}}}, "register_module"),
        ({"modules": {"nowhere.gate": {"type": "Features"}}}, "damaged"),
        ({"weights_sha256": {"../secret": ""}}, "damaged"),
        ({"feature_spec": {"size": 10**6}}, "damaged"),
        ({"use_presence": False}, "do not fit"),
        ({"fps": "fast"}, "damaged"),
        ({"chunk_frames": 10**9}, "damaged"),
        ({"procedure": {"phases": []}}, "damaged"),
    ],
)
def test_a_changed_config_is_refused(build, tmp_path, change, cause):
    build().save_pretrained(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(AlfSurgError, match=cause):
        AlfSurgForPhaseRecognition.from_pretrained(tmp_path)


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_damaged_weights_are_refused(build, tmp_path, damage):
    build().save_pretrained(tmp_path)
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(damage(weights.read_bytes()))
    with pytest.raises(AlfSurgError, match="damaged"):
        AlfSurgForPhaseRecognition.from_pretrained(tmp_path)


def test_saving_says_when_it_replaces_another_adapter_and_spares_a_users_readme(build, tmp_path):
    (tmp_path / "README.md").write_text("---\ntitle: mine\n---")
    build().save_pretrained(tmp_path)
    with pytest.warns(AlfSurgWarning, match="replaced"):
        build("workflow").save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "---\ntitle: mine\n---"


def test_saving_again_brings_the_card_up_to_date(build, tmp_path):
    model = build()
    model.save_pretrained(tmp_path)
    model.config.site = "South"
    model.save_pretrained(tmp_path)
    assert "South" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize("depth", [40, 600, 900, 100_000])
def test_a_deeply_nested_config_is_refused(tmp_path, depth):
    (tmp_path / "config.json").write_text('{"model_type": "alf_surg", "z": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(AlfSurgError, match="damaged"):
        AlfSurgForPhaseRecognition.from_pretrained(tmp_path)
