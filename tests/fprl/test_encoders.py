"""The mixer against transformers', and the encoders against the released shapes."""

import json
import math

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, MambaConfig
from transformers.models.mamba import modeling_mamba

from alf_surg import EndoMambaModel, VideoMambaModel
from alf_surg.core.errors import AlfSurgError
from alf_surg.functional.patches import sinusoid
from alf_surg.models.fprl.configuration import EndoMambaConfig, VideoMambaConfig
from alf_surg.nn import BidirectionalMambaMixer, MambaMixer
from alf_surg.nn.mamba import Projection

SIZES = {"image_size": 16, "patch_size": 4, "hidden_size": 16, "num_hidden_layers": 4}


def perturbed(module):
    for parameter in module.parameters():
        parameter.detach().add_(0.2 * torch.randn_like(parameter))
    return module.eval()


def student(**settings):
    return perturbed(EndoMambaModel(EndoMambaConfig(**SIZES, num_spatial_layers=2, **settings)))


def their_mixer(weights):
    mixer = modeling_mamba.MambaMixer(MambaConfig(hidden_size=24), layer_idx=0)
    mixer.load_state_dict(weights)
    return mixer


def test_a_mixer_is_transformers_mixer_in_values_and_gradients():
    ours, tokens = perturbed(MambaMixer(24)), torch.randn(2, 21, 24)
    theirs = their_mixer(ours.state_dict())
    outputs = [mixer(tokens) for mixer in (ours, theirs)]
    torch.testing.assert_close(*outputs, rtol=1e-4, atol=1e-4)
    sum(output.square().mean() for output in outputs).backward()
    for name, parameter in ours.named_parameters():
        torch.testing.assert_close(parameter.grad, theirs.get_parameter(name).grad, rtol=1e-3, atol=1e-4)


def test_a_projection_is_a_linear_layer_in_values_and_gradients(monkeypatch):
    monkeypatch.setattr("alf_surg.nn.mamba.HAS_WIDE_ONEDNN", True)
    layer, tokens = Projection(384, 768), torch.randn(2, 70, 384, requires_grad=True)
    outputs = layer(tokens), torch.nn.functional.linear(tokens, layer.weight, layer.bias)
    found, wanted = ([y, *torch.autograd.grad(y.sin().sum(), [tokens, *layer.parameters()])] for y in outputs)
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-4)


def test_two_directions_are_the_sum_of_two_of_theirs():
    ours, tokens = perturbed(BidirectionalMambaMixer(24)), torch.randn(2, 9, 24)
    forwards = {key: value for key, value in ours.state_dict().items() if "_b" not in key}
    backwards = forwards | {key.replace("_b", ""): value for key, value in ours.state_dict().items() if "_b" in key}
    wanted = their_mixer(forwards)(tokens) + their_mixer(backwards)(tokens.flip(1)).flip(1)
    torch.testing.assert_close(ours(tokens), wanted, rtol=1e-4, atol=1e-4)


def released_shapes(bidirectional_layers, positions):
    shapes = {"patch_embed.proj.weight": (384, 3, 1, 16, 16), "patch_embed.proj.bias": (384,)}
    shapes |= {"pos_embed": (1, positions, 384), "norm_f.weight": (384,)}
    for layer in range(24):
        own = {"in_proj.weight": (1536, 384), "out_proj.weight": (384, 768)}
        for b in ("", "_b")[: 1 + (layer < bidirectional_layers)]:
            own |= {f"conv1d{b}.weight": (768, 1, 4), f"conv1d{b}.bias": (768,), f"x_proj{b}.weight": (56, 768)}
            own |= {
                f"dt_proj{b}.weight": (768, 24),
                f"dt_proj{b}.bias": (768,),
                f"A{b}_log": (768, 16),
                f"D{b}": (768,),
            }
        shapes |= {f"layers.{layer}.mixer.{key}": shape for key, shape in own.items()}
        shapes[f"layers.{layer}.norm.weight"] = (384,)
    return shapes


@pytest.mark.parametrize(
    ("kind", "parameters", "shapes"),
    [
        (EndoMambaModel, 24_461_568, released_shapes(12, 196)),
        (VideoMambaModel, 25_411_584, released_shapes(24, 197) | {"cls_token": (1, 1, 384)}),
    ],
)
def test_small_is_the_published_model(kind, parameters, shapes):
    with torch.device("meta"):
        model = kind(kind.config_class())
    assert model.num_parameters() == parameters
    assert {key: tuple(tensor.shape) for key, tensor in model.state_dict().items()} == shapes


def test_patches_are_embedded_as_by_the_released_convolution():
    embedding, pixels = student().patch_embed, torch.randn(2, 3, 3, 16, 16)
    wanted = embedding.proj(pixels.transpose(1, 2)).flatten(3).permute(0, 2, 3, 1)
    torch.testing.assert_close(embedding(pixels), wanted)


@pytest.mark.parametrize("use_cls_token", [False, True])
@torch.no_grad()
def test_streaming_gives_the_whole_clip_in_constant_memory(use_cls_token):
    model, clip = student(use_cls_token=use_cls_token), torch.randn(2, 6, 3, 16, 16)
    whole, stream, sizes = model(clip), None, set()
    for index, frame in enumerate(clip.split(1, dim=1)):
        output = model(frame, stream)
        stream = output.stream
        torch.testing.assert_close(output.last_hidden_state[:, 0], whole.last_hidden_state[:, index], atol=1e-4, rtol=0)
        sizes.add(sum(part.untyped_storage().nbytes() for layer in stream.layers for part in layer if part is not None))
    assert len(sizes) == 1
    assert not torch.allclose(
        model(frame, stream._replace(layers=model(frame).stream.layers))[0], model(frame, stream)[0]
    )


def test_the_time_code_is_still_exact_after_a_week():
    frame = 7 * 24 * 3600 * 30
    wanted = [wave(frame / 10_000 ** (pair / 4)) for pair in range(4) for wave in (math.sin, math.cos)]
    torch.testing.assert_close(sinusoid(frame, 1, 8)[0], torch.tensor(wanted))


def test_the_teacher_looks_ahead_and_the_student_does_not():
    clip = torch.randn(1, 2, 3, 16, 16)
    changed = torch.cat([clip[:, :1], -clip[:, 1:]], dim=1)
    for model, causal in ((student(), True), (perturbed(VideoMambaModel(VideoMambaConfig(**SIZES))), False)):
        assert torch.equal(model(clip).last_hidden_state[:, 0], model(changed).last_hidden_state[:, 0]) == causal


def test_other_picture_sizes_are_taken():
    assert student()(torch.randn(1, 1, 3, 24, 32)).last_hidden_state.shape == (1, 1, 48, 16)


def test_the_student_exports():
    model, clip = student(), torch.randn(1, 1, 3, 8, 8)
    mixer, tokens = model.layers[0].mixer, model.patch_embed(clip)[0].detach()
    torch.testing.assert_close(torch.export.export(mixer, (tokens,)).module()(-tokens), mixer(-tokens))


@pytest.mark.parametrize("make", [student, lambda: perturbed(VideoMambaModel(VideoMambaConfig(**SIZES, num_frames=2)))])
def test_saving_keeps_every_tensor(make, tmp_path):
    model = make()
    model.save_pretrained(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["README.md", "config.json", "model.safetensors"]
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path).state_dict(), model.state_dict(), rtol=0, atol=0)


def test_pushing_is_private_and_has_a_card(hub):
    model = student(history={"steps": 3})
    model.push_to_hub("hospital/encoder")
    assert hub.repos["hospital/encoder"].private
    assert b'from_pretrained("hospital/encoder")' in hub.repos["hospital/encoder"].files["README.md"]
    assert torch.equal(EndoMambaModel.from_pretrained("hospital/encoder").pos_embed, model.pos_embed)


def edit_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


def test_saving_spares_a_users_readme(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    EndoMambaModel(EndoMambaConfig(num_hidden_layers=1, num_spatial_layers=0, hidden_size=24)).save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


def drop_tensor(folder):
    weights = {key: tensor.clone() for key, tensor in load_file(folder / "model.safetensors").items()}
    save_file({key: tensor for key, tensor in weights.items() if key != "pos_embed"}, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (drop_tensor, "do not fit"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "could not be loaded"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: edit_config(folder, format_version=2), "newer alf-surg"),
        (lambda folder: edit_config(folder, model_type="fprl_videomamba"), "another kind"),
        (lambda folder: edit_config(folder, hidden_size=32), "do not fit"),
    ],
)
def test_a_damaged_model_is_refused(damage, message, tmp_path):
    student().save_pretrained(tmp_path)
    damage(tmp_path)
    with pytest.raises(AlfSurgError, match=message):
        EndoMambaModel.from_pretrained(tmp_path)
