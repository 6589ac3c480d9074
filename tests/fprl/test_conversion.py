"""Files wrapped as the authors' scripts save them, around small random weights."""

import argparse

import numpy as np
import pytest
import torch

from alf_surg import VideoMambaModel, convert_checkpoint
from alf_surg.core.errors import AlfSurgError
from alf_surg.models.fprl.configuration import VideoMambaConfig
from tests.fprl.test_encoders import SIZES, perturbed, student

JUNK = torch.zeros(2)


def under(prefix, weights):
    return {prefix + key: tensor for key, tensor in weights.items()}


def teacher(**settings):
    return perturbed(VideoMambaModel(VideoMambaConfig(**SIZES, **settings)))


def pretraining_file(weights):
    heads = ["encoder.mask_token", "mask_token", "encoder_to_decoder.weight", "decoder.norm.weight"]
    heads += ["aux_decoder.ffn.weight", "projector.net.0.weight", "mask_adapter.pos_embed"]
    optimizer = {"param_groups": [{"lr": np.float64(1e-4)}]}
    model = under("encoder.", weights) | dict.fromkeys(heads, JUNK)
    return {"model": model, "optimizer": optimizer, "epoch": 399, "args": argparse.Namespace(lr=1.5e-4)}


def imagenet_file(weights):
    return weights | {"patch_embed.proj.weight": weights["patch_embed.proj.weight"][:, :, 0], "head.weight": JUNK}


FILES = {
    "pre-training": (student, pretraining_file),
    "classification": (
        lambda: student(use_cls_token=True),
        lambda weights: {"backbone_state_dict": under("module.", weights | {"head.bias": JUNK})},
    ),
    "segmentation": (
        lambda: student(use_cls_token=True),
        lambda weights: under("encoder.", weights) | {"segmentation_head.0.weight": JUNK},
    ),
    "imagenet": (teacher, imagenet_file),
    "wrapped imagenet": (teacher, lambda weights: {"model": imagenet_file(weights)}),
    "kinetics": (lambda: teacher(num_frames=8), dict),
}


@pytest.mark.parametrize("kind", FILES)
def test_each_released_layout_gives_the_same_encoder(kind, tmp_path):
    make, wrap = FILES[kind]
    model, clip = make(), torch.randn(1, 2, 3, 16, 16)
    torch.save(wrap(model.state_dict()), tmp_path / "released.pth")
    convert_checkpoint(tmp_path / "released.pth").save_pretrained(tmp_path / "converted")
    assert torch.equal(type(model).from_pretrained(tmp_path / "converted")(clip)[0], model(clip)[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: {key: weights[key] for key in weights if key != "layers.1.mixer.D_b"}, "layers.1.mixer.D_b"),
        (lambda weights: weights | {"layers.0.mixer.gain": JUNK}, "layers.0.mixer.gain"),
        (lambda weights: weights | {"norm_f.weight": JUNK}, "norm_f.weight"),
        (lambda weights: [1, 2], "not an FPRL"),
    ],
)
def test_nothing_is_passed_over_in_silence(change, message, tmp_path):
    torch.save(change(student().state_dict()), tmp_path / "released.pth")
    with pytest.raises(AlfSurgError, match=message):
        convert_checkpoint(tmp_path / "released.pth")


def test_code_in_a_file_is_not_run(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"model": student().state_dict(), "args": MakesAFile()}, tmp_path / "released.pth")
    with pytest.raises(AlfSurgError, match="holds code"):
        convert_checkpoint(tmp_path / "released.pth")
    assert not (tmp_path / "ran").exists()
