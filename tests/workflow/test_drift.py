"""The model of the scores' errors, against textbook filters and planted values."""

import numpy as np
import pytest
from scipy import stats

from alf_surg.workflow.drift import Errors
from alf_surg.workflow.emission import measure_confusion
from alf_surg.workflow.settings import ErrorSettings

PATTERNS = np.eye(3) - 1 / 3


@pytest.mark.parametrize("seed", range(3))
def test_while_phases_do_not_change_the_filter_gives_a_gaussian_processes_likelihood(seed):
    random, settings = np.random.default_rng(seed), ErrorSettings(degrees_of_freedom=1e7, temper=1)
    steps, scores = random.uniform(1, 9, 30), random.normal(size=(30, 3))
    scores -= scores.mean(1, keepdims=True)
    errors, found = Errors(PATTERNS, settings, offset=0.5), np.zeros(3)
    for seconds, shown in zip(steps, scores, strict=True):
        errors.advance(seconds)
        errors.follow(np.ones((3, 1)), np.eye(3)[:, None])
        found += np.log(errors.likelihoods(shown))

    apart = np.abs(steps.cumsum()[:, None] - steps.cumsum())
    covariance = settings.view * np.exp(-apart / settings.view_seconds) + 0.5 + settings.flicker * np.eye(30)
    covariance += settings.scene * np.exp(-apart / settings.scene_seconds)
    process = stats.multivariate_normal(cov=covariance)
    expected = np.array([process.logpdf((scores - settings.jump * mean).T).sum() for mean in PATTERNS])
    np.testing.assert_allclose(found - found[0], expected - expected[0], atol=1e-3)


def test_a_planted_confusion_is_measured_whatever_each_recordings_offset_and_lengths():
    random, planted = np.random.default_rng(0), np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0]]) * 0.3
    beliefs = [np.eye(3).repeat(random.integers(300, 3000, 3), 0) for _ in range(3)]
    scores = [2 * one @ (PATTERNS + planted) + random.normal(size=3) + random.normal(size=one.shape) for one in beliefs]
    np.testing.assert_allclose(measure_confusion(scores, beliefs, 2), planted, atol=0.03)
