"""Files as each version of each format stored them, from synthetic data. They are never made again."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

from alf_surg import AlfSurgForPhaseRecognition, Procedure, Segment, read_labels
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.functional import unit

HERE = Path(__file__).parent
PREDICTED = [json.loads(line) for line in (HERE / "predictions-1.jsonl").read_text().splitlines()]
"""What the first release made of `synthetic` recordings."""


def synthetic(seconds, noise):
    truth = np.repeat([0, 1, 2], seconds)
    vectors = np.eye(8)[truth] + noise * np.random.default_rng(0).normal(size=(len(truth), 8))
    times = np.arange(float(len(truth)))
    return Embeddings(times, unit(torch.tensor(vectors).float()), times < 0, float(len(truth)))


@pytest.mark.parametrize("name", ["adapter-1", "adapter-1-paper"])
def test_adapter_1_keeps_every_tensor_and_predicts_as_it_did(name, tmp_path):
    AlfSurgForPhaseRecognition.from_pretrained(HERE / name).save_pretrained(tmp_path)
    for model in map(AutoModel.from_pretrained, (HERE / name, tmp_path)):
        assert (model.config.site, model.config.shots, model.config.pin.revision) == (
            "synthetic",
            [4, 4, 4],
            "sha256:0",
        )
        for stored in load_file(HERE / name / "model.safetensors").values():
            assert any(torch.equal(stored, tensor) for tensor in model.state_dict().values())
        for case in (case for case in PREDICTED if case["adapter"] == name):
            timeline = model.decode(synthetic(case["seconds"], case["noise"]), online=case["online"])
            expected = [(start, phase, pytest.approx(sure, abs=0.01)) for start, phase, sure in case["segments"]]
            assert [(row.start, row.phase, row.confidence) for row in timeline] == expected
            assert timeline.unfamiliar == case["unfamiliar"]


def with_patches(frames):
    return replace(frames, patches=(127 * torch.stack([frames.vectors, frames.vectors.abs()], 1)).to(torch.int8))


@pytest.mark.parametrize("version", [2, 3])
def test_later_adapters_predict_as_they_did(version):
    model = AlfSurgForPhaseRecognition.from_pretrained(HERE / f"adapter-{version}")
    for case in map(json.loads, (HERE / f"predictions-{version}.jsonl").read_text().splitlines()):
        timeline = model.decode(with_patches(synthetic(case["seconds"], case["noise"])), online=case["online"])
        expected = [(start, phase, pytest.approx(sure, abs=0.01)) for start, phase, sure in case["segments"]]
        assert [(row.start, row.phase, row.confidence) for row in timeline] == expected


def test_procedure_1():
    procedure = Procedure.load(HERE / "procedure-1.yaml")
    first, second, third = procedure.phases
    assert procedure.ordered and procedure.find("start") == "Open" and len(first.atoms) == 2
    assert first.optional and second.swaps_with == ("Rinse",) and third.anytime


def test_result_1():
    assert read_labels(HERE / "result-1.csv")["op"].segments == (Segment(0, 40, "Open", 0.9), Segment(40, 80.5, "Cut"))
