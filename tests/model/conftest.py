"""Small fitted models of every make, on synthetic embeddings: a direction a phase, and noise."""

import copy
from functools import cache

import numpy as np
import pytest
import torch

from alf_surg import AlfSurgConfig, Segment, Timeline
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.functional import unit
from alf_surg.model.fitting import fit_model, new_model
from alf_surg.stages import FitOptions, Operation

PHASES = [
    {"name": "A", "atoms": ["a", "b", "c"]},
    {"name": "B", "atoms": ["d", "e"]},
    {"name": "C", "atoms": ["f", "g"]},
]
MAKES = {
    "workflow": {},
    "paper": {"method": "paper"},
    "paper in order": {"method": "paper", "modules": {"decoder": {"type": "HMMDecoder"}}},
    "ridge alone": {"modules": {"decoder": {"type": "Decoder"}}},
}


def recording(seconds=(100, 60, 80), noise=0.3, seed=0):
    """Embeddings at one frame a second, and each frame's phase."""
    truth = np.repeat(range(3), seconds)
    vectors = np.eye(12)[truth] + noise * np.random.default_rng(seed).normal(size=(len(truth), 12))
    times = np.arange(float(len(truth)))
    return Embeddings(times, unit(torch.tensor(vectors).float()), times < 0, float(len(truth))), truth


def operations(noise=0.3):
    rows = tuple(Segment(start, start + 16, phase) for start, phase in zip((40, 120, 190), "ABC", strict=True))
    return [Operation(recording(noise=noise, seed=seed)[0], Timeline(f"op{seed}", rows)) for seed in (1, 2)]


def fitted(examples=None, **settings):
    config = AlfSurgConfig(procedure={"ordered": True, "phases": PHASES}, dim=12, **settings)
    texts = unit(torch.randn(10, 12, generator=torch.Generator().manual_seed(0)))
    return fit_model(new_model(config), examples or operations(), FitOptions(lambda _: texts, steps=20))


@pytest.fixture(scope="session")
def build():
    """Gives a model of its own of the named make."""
    shared = cache(lambda make: fitted(**MAKES[make]))
    return lambda make="paper": copy.deepcopy(shared(make))


@pytest.fixture(params=MAKES)
def model(request, build):
    return build(request.param)
