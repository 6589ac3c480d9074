"""`fit --adapt`, on the tiny backbone."""

from dataclasses import replace
from functools import partial

import pytest
import torch
from safetensors.torch import load_file

from alf_surg import AlfSurgError, AlfSurgForPhaseRecognition, Embedder, fit, recognize, score
from alf_surg.api.adapter import embedder_for
from alf_surg.training import adaptation, checkpoint
from alf_surg.video.find import find_recording
from tests.backbones.models import save_model

BRIEF = adaptation.Adaptation(blocks=1, steps=30, batch_size=8, learning_rate=3e-3)


@pytest.fixture(scope="module")
def adapt(sample, tiny_backbone):
    options = {"procedure": sample.procedure, "backbone": tiny_backbone, "estimate": False, "fps": 0.25}
    return partial(fit, sample.videos, sample.labels, adapt=BRIEF, **options)


@pytest.fixture(scope="module")
def adapted(adapt, tmp_path_factory):
    adapt(out=(folder := tmp_path_factory.mktemp("adapted")))
    return folder


def test_the_saved_change_sets_the_phases_of_an_unseen_operation_further_apart(adapted, sample, tiny_backbone):
    def spread(embedder):
        """Between the phases, over that within them."""
        times = [5, 15, 30, 60, 72, 88, 97, 110, 118, 135]  # two in each phase
        vectors = embedder.embed(find_recording(sample.unseen), times).vectors.view(5, 2, -1)
        return vectors.mean(1).var(0).sum() / vectors.var(1).mean(0).sum()

    model = AlfSurgForPhaseRecognition.from_pretrained(adapted)
    assert spread(embedder_for(model)) > 1.2 * spread(Embedder(replace(model.config.features, tuned="")))
    assert score(recognize(model, sample.unseen), sample.truth).f1 > 85
    stored = {name: one for name, one in load_file(adapted / "model.safetensors").items() if "backbone" in name}
    assert {(one.dtype, "/layers/1/" in name) for name, one in stored.items()} == {(torch.float16, True)}


def test_the_card_says_that_the_backbone_was_trained_on_patients_video(adapted):
    card = (adapted / "README.md").read_text()
    assert "may have memorised" in card and "frozen" not in card


def test_a_stopped_run_goes_on_from_its_checkpoint_to_the_same_weights(adapt, adapted, monkeypatch):
    steps = []

    def stop_once(task, done, total):
        if task == "Adapting the backbone":
            steps.append(done)
            if len(steps) == 20:
                raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", lambda self, step, last: step == 15)
    with pytest.raises(KeyboardInterrupt):
        adapt(progress=stop_once)
    model = adapt(progress=stop_once)
    assert steps == [*range(1, 21), *range(16, 31)]
    assert model.config.features == AlfSurgForPhaseRecognition.from_pretrained(adapted).config.features
    assert not list(embedder_for(model).cache.folder.glob("*/adapting/*"))


def test_fewer_blocks_are_trained_where_more_would_not_fit_the_adapter(tiny_backbone, monkeypatch):
    monkeypatch.setattr(adaptation, "MAX_WEIGHTS", 40_000)  # one block has 33,472
    _, trained = adaptation._trainable_tower(Embedder(tiny_backbone, device="cpu"), 2)
    assert sum(weight.numel() for weight in trained.values()) == 33_472


def test_what_cannot_be_adapted_is_refused_before_any_work(adapt, adapted, tmp_path):
    with pytest.raises(AlfSurgError, match="--adapt needs a SigLIP"):
        adapt(backbone=save_model("resnet", tmp_path))
    with pytest.raises(AlfSurgError, match="Give only one"):
        adapt(start_from=adapted)
