"""ALF-Surg on a synthetic task in which atoms matter.

Six phases share two actions, and each has one of its own that lasts one frame in eight. Texts are only roughly aligned
with what they describe, and the last phase's text describes the first phase's action. At the noisy site, smoke hides
every action in half the shots of three phases. The test chunks are clean.
"""

from functools import cache

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from alf_surg import AlfSurgConfig, Segment, Timeline
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.evaluation.learners import SETTINGS
from alf_surg.functional import unit
from alf_surg.model.fitting import fit_model, new_model
from alf_surg.paper.scorer import GATES
from alf_surg.stages import FitOptions, Operation

PHASES, DIM, SHOTS, SEED = 6, 64, 8, 10
OWN, SHARED, (SCENE, LANGUAGE) = torch.eye(DIM)[: PHASES + 4].split([PHASES, 2, 2])
PROCEDURE = {"phases": [{"name": f"P{n}", "atoms": [f"hold {n}", f"pull {n}", f"own {n}"]} for n in range(PHASES)]}
TRUTH = torch.arange(PHASES).repeat_interleave(100)
MAKES = {
    "full": {"method": "paper"},
    "untrained": {"method": "paper"},
    "setting 1": SETTINGS["setting1"].settings,
    "fixed gates": {"method": "paper", "fixed_gates": dict.fromkeys(GATES, 0.5)},
}


def chunks(phases, seed, smoked=()):
    generator = torch.Generator().manual_seed(SEED + seed)
    actions = SHARED.repeat_interleave(4, 0).repeat(len(phases), 1, 1)
    actions[torch.arange(len(phases)), torch.randint(8, phases.shape, generator=generator)] = OWN[phases]
    actions[torch.isin(phases, torch.tensor(smoked))] = 0
    return unit(2 * SCENE + actions + 0.06 * torch.randn(actions.shape, generator=generator))


def texts(_):
    atoms = torch.cat([SHARED.expand(PHASES, 2, DIM), OWN[:, None]], 1)
    classes = unit(atoms.sum(1))
    atoms[-1, -1] = OWN[0]
    wording = unit(torch.randn(4 * PHASES, DIM, generator=torch.Generator().manual_seed(SEED)))
    return unit(torch.cat([classes, atoms.flatten(0, 1)]) + LANGUAGE + 2 * wording)


def operation(seed, smoked=()):
    vectors = chunks(torch.arange(PHASES).repeat_interleave(SHOTS), seed, smoked).flatten(0, 1)
    rows = tuple(Segment(8 * SHOTS * n, 8 * SHOTS * (n + 1), f"P{n}") for n in range(PHASES))
    times = np.arange(float(len(vectors)))
    return Operation(Embeddings(times, vectors, times < 0, len(times)), Timeline(f"op{seed}", rows))


@cache
def fitted(site, make="full"):
    operations = [operation(1), operation(2, smoked=(0, 1, 2) if site == "noisy" else ())]
    model = new_model(AlfSurgConfig(procedure=PROCEDURE, dim=DIM, **MAKES[make]), SEED)
    return fit_model(model, operations, FitOptions(texts, SEED, steps=0 if make == "untrained" else None))


def output(site, make="full", **episode):
    return fitted(site, make)(chunks(TRUTH, 3), output_details=True, **episode)


def f1(site, make="full"):
    return 100 * f1_score(TRUTH, output(site, make).logits.argmax(1), average="macro")


@pytest.mark.parametrize("site", ["clean", "noisy"])
def test_the_full_model_beats_setting_1(site):
    assert f1(site) > max(85, f1(site, "setting 1") + 10)


@pytest.mark.parametrize("make", ["untrained", "fixed gates"])
def test_it_is_worse_without_training_or_with_fixed_gates(make):
    assert f1("noisy") > f1("noisy", make) + 10


@pytest.mark.parametrize(("gate", "towards"), [("gate1", -1), ("gate2", 1), ("gate3", -1), ("gate4", 1)])
def test_noisy_shots_teach_each_gate_to_lean_on_the_atomic_texts(gate, towards):
    clean, noisy = (output(site).gates[gate].mean() for site in ("clean", "noisy"))
    assert towards * (noisy - clean) > 0.15


def test_one_model_finds_less_presence_in_smoked_shots_and_trusts_them_less():
    phases = torch.arange(PHASES).repeat_interleave(SHOTS)
    supports = (chunks(phases, 4, smoked).unflatten(0, (PHASES, SHOTS)) for smoked in ((), range(PHASES)))
    clean, smoked = (output("noisy", shots=shots).gates for shots in supports)
    assert all(clean[gate].mean() > smoked[gate].mean() + 0.05 for gate in ("gate1", "gate3"))


def test_attention_and_presence_move_and_pick_out_the_brief_action():
    brief, rows = (chunks(TRUTH, 3) * OWN[TRUTH, None]).sum(-1).argmax(1), torch.arange(len(TRUTH))
    before, after = output("noisy", "untrained"), output("noisy")
    missed_before, missed_after = (1 - one.attention[rows, TRUTH, -1, brief].mean() for one in (before, after))
    assert missed_after < 0.75 * missed_before
    assert after.presence[rows, TRUTH, -1].mean() > 1.5 * after.presence[..., -1].mean()
    assert (after.presence - before.presence).abs().max() > 0.1
