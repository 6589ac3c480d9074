import pytest
import torch

from alf_surg import AlfSurgConfig, AlfSurgForPhaseRecognition
from alf_surg.functional import unit

PROCEDURE = {"phases": [{"name": "A", "atoms": ["a", "b", "c"]}, {"name": "B"}, {"name": "C", "atoms": ["d", "e"]}]}


@pytest.fixture
def shots():
    """Three phases with 3, 1 and 2 shots. The padding is not zero, so only the mask can hide it."""
    torch.manual_seed(0)
    return unit(torch.randn(3, 3, 8, 12)), torch.arange(3) < torch.tensor([3, 1, 2])[:, None]


@pytest.fixture
def build(shots):
    """Makes a fitted model in which no parameter is at its starting value."""

    @torch.no_grad()
    def make(**settings):
        model = AlfSurgForPhaseRecognition(AlfSurgConfig(procedure=PROCEDURE, dim=12, **{"method": "paper"} | settings))
        for parameter in model.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
        model.set_texts(unit(torch.randn(3, 12)), unit(torch.randn(sum(model.scorer.atom_counts), 12)))
        model.scorer.support.add(model.scorer.summarize(*shots))
        return model.eval()

    return make
