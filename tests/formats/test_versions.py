"""Files as each version of each format stored them, from synthetic data. They are never made again."""

from pathlib import Path

import numpy as np
import torch

from alf_surg import AlfSurgForPhaseRecognition, Procedure, Segment, read_labels
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.functional import unit
from alf_surg.inference.recognise import recognise

HERE = Path(__file__).parent


def test_adapter_1():
    model = AlfSurgForPhaseRecognition.from_pretrained(HERE / "adapter-1")
    logits = torch.tensor([[17.460, 1.824, -9.698], [-6.303, 8.277, 5.585], [-0.343, 1.106, 11.409]])
    torch.testing.assert_close(model(torch.eye(8)[:3, None].expand(3, 8, 8)).logits, logits, atol=2e-3, rtol=0)
    assert (model.config.site, model.config.shots) == ("synthetic", [4, 4, 4])

    times, noise = np.arange(90.0), torch.randn(90, 8, generator=torch.Generator().manual_seed(0))
    frames = Embeddings(times, unit(torch.eye(8)[:3].repeat_interleave(30, 0) + 0.1 * noise), times < 0, 90.0)
    assert [(row.start, row.phase) for row in recognise(model, frames)] == [(0, "Open"), (30, "Cut"), (60, "Rinse")]


def test_procedure_1():
    procedure = Procedure.load(HERE / "procedure-1.yaml")
    first, second, third = procedure.phases
    assert procedure.ordered and procedure.find("start") == "Open" and len(first.atoms) == 2
    assert first.optional and second.swaps_with == ("Rinse",) and third.anytime


def test_result_1():
    assert read_labels(HERE / "result-1.csv")["op"].segments == (Segment(0, 40, "Open", 0.9), Segment(40, 80.5, "Cut"))
