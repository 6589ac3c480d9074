"""Each method on operations whose colour tells the phase."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from alf_surg import AlfSurgConfig
from alf_surg.api.evaluate import evaluate
from alf_surg.api.fit import embedder_of
from alf_surg.backbones.load import load_backbone
from alf_surg.evaluation.baselines import probes, proto_clip, supervised, two_stage
from alf_surg.evaluation.baselines.heads import Examples, examples
from alf_surg.evaluation.baselines.tip_adapter import TipAdapter
from alf_surg.evaluation.benchmark import open_benchmark
from alf_surg.evaluation.evaluator import Evaluator
from alf_surg.evaluation.experiments import Condition, Run
from alf_surg.evaluation.learners import BASELINES, LEARNERS, SETTINGS
from alf_surg.evaluation.task import Supervision


@pytest.fixture(scope="module")
def evaluator():
    return Evaluator("fp32", encoder_steps=2)


@pytest.fixture(scope="module")
def run(operations, tiny_backbone):
    benchmark = open_benchmark(operations)
    return lambda name: Run(Condition(benchmark, str(tiny_backbone), name, 1, 8), 0, 0)


@pytest.mark.parametrize("name", [name for name in BASELINES if name != "zero-shot"])
def test_a_baseline_learns_the_phases(operations, tiny_backbone, tmp_path, monkeypatch, name):
    monkeypatch.setattr(proto_clip, "EPISODES", 200)
    monkeypatch.setattr(two_stage, "STEPS_AN_EXAMPLE", 150)
    models = {"backbones": [tiny_backbone], "resnet": tiny_backbone, "precision": "fp32"}
    short = {"shots": [1], "support_sets": 1, "folds": 1, "encoder_steps": 30 if name == "resnet50" else 3}
    (result,) = evaluate(operations, tmp_path, methods=[name], **models, **short)["results"].results
    assert result.f1.mean > 70
    assert result.shortfall.startswith("1 of 3 folds")


def test_every_method_gets_the_same_shots_and_nothing_of_the_test_operation(evaluator, run):
    tasks = {name: evaluator.task(run(name)) for name in LEARNERS}
    (test,) = run("paper").corpus.splits["test"]
    for name, task in tasks.items():
        assert test not in {*task.recordings, *(shot.video for shot in (*task.labels, *task.validation))}
        assert (task.labels == tasks["paper"].labels) == LEARNERS[name].takes_shots
        assert bool(task.validation) == (LEARNERS[name].labels is Supervision.VALIDATION)


def test_validation_frames_are_never_support_frames(evaluator, run):
    task = evaluator.task(run("tip-adapter"))
    support, validation = examples(replace(task, validation=[*task.validation, *task.labels[:3]]))
    assert (len(support.labels), len(validation.labels)) == (56, 56)


def test_the_probe_in_the_supports_span_is_the_ordinary_probe(evaluator, run, monkeypatch):
    monkeypatch.setattr(probes, "EXPONENTS", (1,))
    monkeypatch.setattr(probes, "BISECTIONS", 0)
    task = evaluator.task(run("linear-probe"))
    support, validation = examples(task)
    ordinary = [LogisticRegression(C=penalty, max_iter=1000).fit(*support) for penalty in (10, 1, 100)]
    best = max(ordinary, key=lambda model: model.score(*validation))
    (test,) = run("paper").corpus.recordings_of("test")
    np.testing.assert_array_equal(probes.linear_probe(task)(test), best.predict(task.embed(test).vectors))


def test_tip_adapters_logits_are_the_papers():
    keys, texts, query = torch.tensor([[1.0, 0], [0, 1], [-1, 0]]), torch.eye(2), torch.tensor([[0.6, 0.8]])
    logits = TipAdapter(Examples(keys, torch.tensor([0, 1, 1])), texts, weight=3)(query)
    assert logits[0].tolist() == pytest.approx([60 + 3 * np.exp(-0.4), 80 + 3 * (np.exp(-0.2) + np.exp(-1.6))])


@pytest.mark.parametrize(("baseline", "name"), [(two_stage, "2sfs"), (supervised, "resnet50")])
def test_the_encoder_itself_is_trained(evaluator, run, tiny_backbone, monkeypatch, baseline, name):
    changed, train = set(), baseline.train

    def watched(model, *arguments, **options):
        before = {key: value.clone() for key, value in model.named_parameters()}
        train(model, *arguments, **options)
        changed.update(key for key, value in model.named_parameters() if not value.equal(before[key]))

    monkeypatch.setattr(baseline, "train", watched)
    monkeypatch.setattr(two_stage, "STEPS_AN_EXAMPLE", 5)
    LEARNERS[name].fit(evaluator.task(run(name)))
    if name == "2sfs":
        assert {key.split(".")[0] for key in changed} == {"image", "text"}
        assert all("norm" in key for key in changed)
    else:
        assert len(changed) > 0.8 * len(list(load_backbone(tiny_backbone).load_image_tower().parameters()))


def test_a_method_reads_the_features_that_fit_would_give_it(evaluator, run, tiny_backbone):
    (recording,) = run("paper").corpus.recordings_of("test")
    for name in ("paper", "workflow"):
        embedder = evaluator.task(run(name)).open_embedder()
        assert embedder.features == embedder_of(AlfSurgConfig(method=name), tiny_backbone).features
        assert (evaluator.task(run(name)).embed(recording).patches is None) == (name == "paper")


def test_the_seven_settings_differ_and_the_last_is_the_whole_model(evaluator, run):
    setups = [evaluator.setup(run(name)) for name in SETTINGS]
    assert len({str(setup["method"]) for setup in setups}) == 7
    assert setups[-1] == evaluator.setup(run("paper"))
