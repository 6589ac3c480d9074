"""The decoders against the enumeration of every path."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alf_surg import Procedure
from alf_surg.workflow import HMMSettings, phase_order
from alf_surg.workflow.hmm import HMM, by_phase, forward, forward_backward

SETTINGS = HMMSettings()
STAGES = 2 * len(SETTINGS.paces)
ORDER = phase_order(Procedure.parse({"ordered": True, "phases": [{"name": "A", "optional": True}, {"name": "B"}]}, ""))


def enumerated(evidence, hmm, end):
    """Each step's belief in each phase, the log of the sum over all paths, and each route's probability."""
    paths = np.array(list(product(range(2 * STAGES), repeat=len(evidence))))
    shown = evidence[np.arange(len(evidence)), paths // STAGES].sum(1)
    moved = hmm.transitions(4.0)[paths[:, :-1], paths[:, 1:]].prod(1)
    weights = hmm.start()[paths[:, 0]] * moved * np.exp(shown) * end[paths[:, -1]]
    beliefs = np.array([np.bincount(states // STAGES, weights) for states in paths.T])
    routes = np.bincount(paths // STAGES @ 2 ** np.arange(len(evidence)), weights)
    return beliefs / weights.sum(), np.log(weights.sum()), routes / weights.sum()


@settings(max_examples=12)
@given(st.integers(0, 1000), st.integers(1, 4), st.sampled_from([0.01, 0.5, 1.0]))
def test_both_decoders_match_enumeration(seed, steps, cut):
    generator = np.random.default_rng(seed)
    hmm, evidence = HMM(ORDER, generator.uniform(4, 40, 2), cut), generator.normal(0, 3, (steps, 2))
    beliefs, total, routes = enumerated(evidence, hmm, hmm.end())
    found = forward_backward(evidence[:, None], hmm, 4.0)
    np.testing.assert_allclose(found[0][:, 0], beliefs, atol=1e-5)
    assert found[1][0] == pytest.approx(total)

    trellis, _ = forward(evidence[:, None], hmm, 4.0)
    for step in range(steps):
        past_alone = enumerated(evidence[: step + 1], hmm, np.ones(2 * STAGES))[0][-1]
        np.testing.assert_allclose(by_phase(trellis.filtered[step, 0], 2), past_alone, atol=1e-9)

    drawn = trellis.draw(4000, generator) @ 2 ** np.arange(steps)
    np.testing.assert_allclose(np.bincount(drawn, minlength=2**steps) / 4000, routes, atol=0.03)


@pytest.mark.parametrize("step", [0.2, 1.0, 4.0])
def test_a_phase_lasts_as_long_at_any_rate(step):
    hmm = HMM(ORDER, np.array([300.0, 100.0]), cut=0)
    within, entering = hmm.transitions(step)[:STAGES, :STAGES], hmm.start()[:STAGES]
    steps = entering / entering.sum() @ np.linalg.solve(np.eye(STAGES) - within, np.ones(STAGES))
    assert steps * step == pytest.approx(300 * np.dot(SETTINGS.paces, SETTINGS.pace_shares), rel=0.02)


def test_hours_of_contrary_evidence_stay_finite():
    evidence = np.tile([[[0.0, -500.0]], [[-500.0, 0.0]]], (5000, 1, 1))
    beliefs, total = forward_backward(evidence, HMM(ORDER, np.array([300.0, 300.0]), cut=0), 4.0)
    assert np.isfinite(beliefs).all() and np.isfinite(total).all()
