import json

import pytest
import torch
from transformers import AutoModel, AutoModelForVideoClassification

from alf_surg import AlfSurgConfig, AlfSurgError, AlfSurgForPhaseRecognition
from alf_surg.core.errors import AlfSurgWarning


@pytest.mark.parametrize("loader", [AlfSurgForPhaseRecognition, AutoModel, AutoModelForVideoClassification])
def test_every_tensor_and_logit_survives(build, tmp_path, loader):
    model, frames = build(method="workflow", site="North"), torch.randn(2, 8, 12)
    for buffer in model.buffers():
        buffer += torch.rand_like(buffer)
    model.save_pretrained(tmp_path / "site")
    loaded = loader.from_pretrained(tmp_path / "site")
    assert sorted(path.name for path in (tmp_path / "site").iterdir()) == [
        "README.md",
        "config.json",
        "model.safetensors",
    ]
    torch.testing.assert_close(dict(loaded.named_parameters()), dict(model.named_parameters()), atol=0, rtol=0)
    torch.testing.assert_close(dict(loaded.named_buffers()), dict(model.named_buffers()), atol=0, rtol=0)
    assert torch.equal(loaded(frames).logits, model(frames).logits)
    assert (loaded.config.site, loaded.config.label2id) == ("North", {"A": 0, "B": 1, "C": 2})


@pytest.mark.parametrize("procedure", ["cholecystectomy", "gastric-bypass"])
def test_an_adapter_for_the_default_backbone_is_under_10_mb(tmp_path, procedure):
    from alf_surg import Procedure

    AlfSurgForPhaseRecognition(AlfSurgConfig(procedure=Procedure.load(procedure).to_dict())).save_pretrained(tmp_path)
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
        ({"format_version": 2}, "newer"),
        ({"format_version": None}, "damaged"),
        ({"dim": 13}, "do not fit"),
        ({"method": "workflow"}, "do not fit"),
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
        build().save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "---\ntitle: mine\n---"


def test_saving_again_brings_the_card_up_to_date(build, tmp_path):
    model = build(site="North")
    model.save_pretrained(tmp_path)
    model.config.site = "South"
    model.save_pretrained(tmp_path)
    assert "South" in (tmp_path / "README.md").read_text()
