"""One model decides, and its stages can be swapped."""

import numpy as np
import pytest
import torch
from scipy.special import softmax
from torch import nn

import alf_surg
from alf_surg import AlfSurgError, AlfSurgForPhaseRecognition, Decoder, Posterior, Scorer
from alf_surg.model import modules
from alf_surg.nn import FixedGate
from tests.model.conftest import MAKES, fitted, operations, recording


class NearestMean(Scorer):
    def __init__(self, config, sign=1):
        super().__init__()
        self.sign = sign
        self.means = nn.Parameter(torch.zeros(len(config.phases), config.dim), requires_grad=False)

    def fit(self, features, memberships):
        self.means.copy_((memberships / memberships.sum(0)).T @ features)

    def forward(self, chunks):
        return self.sign * 10 * chunks.mean(1) @ self.means.T


class Delayed(Decoder):
    def __init__(self, frames):
        super().__init__()
        self.frames = frames

    def forward(self, scores, frames, labels=None):
        return Posterior(softmax(scores[np.maximum(np.arange(len(scores)) - self.frames, 0)], -1))


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(modules, "_KINDS", dict(modules._KINDS))


def starts(model, noise=0.02):
    return [(row.start, row.phase) for row in model.decode(recording(noise=noise)[0])]


def test_forward_gives_what_the_decoder_is_given(model):
    frames, given = recording()[0], []
    model.decoder.register_forward_pre_hook(lambda _, arguments: given.append(arguments[0]))
    model.decode(frames)
    rows = (torch.arange(len(frames))[:, None] + torch.arange(model.window) - model.window // 2).clamp(
        0, len(frames) - 1
    )
    np.testing.assert_allclose(given[0], model(frames.vectors[rows]).logits.detach(), atol=1e-4)


@pytest.mark.parametrize("make", MAKES)
def test_changing_any_trained_weight_changes_some_probability(build, make):
    model, frames = build(make), recording(noise=0.6)[0]
    torch.manual_seed(0)
    before, idle = model.decode(frames).probabilities, []
    for name, weight in model.named_parameters():
        kept = weight.detach().clone()
        weight.data += torch.randn_like(weight)
        idle += [name] * np.allclose(model.decode(frames).probabilities, before, atol=1e-9, rtol=0)
        weight.data = kept
    assert idle == []


def test_any_scorer_is_steadier_in_order(build):
    frames, truth = recording(noise=0.9)
    for alone, ordered in (("paper", "paper in order"), ("ridge alone", "workflow")):
        flickering, steady = (build(make).decode(frames) for make in (alone, ordered))
        assert [row.phase for row in steady] == ["A", "B", "C"] and len(flickering.segments) > 6
        assert np.mean(steady.probabilities.argmax(1) == truth) > np.mean(flickering.probabilities.argmax(1) == truth)


def test_a_scorer_and_a_decoder_of_ones_own_survive_saving(build, tmp_path):
    model = build("workflow")
    assert starts(model) == [(0, "A"), (100, "B"), (160, "C")]
    model.scorer, model.decoder = NearestMean(model.config, sign=2), Delayed(7)
    model.scorer.means.copy_(torch.eye(12)[[2, 1, 0]])
    model.save_pretrained(tmp_path)

    for missing in (Delayed, NearestMean):
        del modules._KINDS[missing.__name__]
        with pytest.raises(AlfSurgError, match=rf"register_module\({missing.__name__}\)"):
            AlfSurgForPhaseRecognition.from_pretrained(tmp_path)
        alf_surg.register_module(missing)
    loaded = AlfSurgForPhaseRecognition.from_pretrained(tmp_path)
    assert starts(loaded) == [(0, "C"), (107, "B"), (167, "A")] and loaded.scorer.sign == 2


def test_a_config_can_name_a_scorer_of_ones_own_for_fitting():
    alf_surg.register_module(NearestMean)
    model = fitted(operations(), modules={"scorer": {"type": "NearestMean"}})
    assert model.scorer.means.argmax(1).tolist() == [0, 1, 2]
    assert starts(model, noise=0.2) == [(0, "A"), (100, "B"), (160, "C")]


def test_a_swapped_gate_survives_saving(build, tmp_path):
    model, frames = build(), recording()[0].vectors[None, :8]
    before = model(frames).logits
    model.matcher.gate4 = FixedGate(0.9, per_atom=False)
    model.save_pretrained(tmp_path)
    loaded = AlfSurgForPhaseRecognition.from_pretrained(tmp_path)
    assert torch.equal(loaded(frames).logits, model(frames).logits) and not torch.allclose(model(frames).logits, before)


def test_a_module_that_could_not_be_built_again_is_not_saved(build, tmp_path):
    model = build()
    model.matcher.gate4 = nn.Linear(3, 1, bias=False)
    with pytest.raises(AlfSurgError, match="Linear cannot be saved"):
        model.save_pretrained(tmp_path / "site")
    assert not (tmp_path / "site").exists()
