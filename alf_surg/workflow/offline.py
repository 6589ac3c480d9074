"""Decoding a finished recording, which may be a whole operation or an excerpt."""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.ndimage import uniform_filter1d

from alf_surg.core.arrays import Floats, Indices
from alf_surg.workflow.drift import read_with_drift
from alf_surg.workflow.emission import Observed, SignalToNoise, estimate_offset, measure_snr, midpoints, to_emissions
from alf_surg.workflow.hmm import Trellis
from alf_surg.workflow.settings import HMMSettings
from alf_surg.workflow.site import Site

SHARPNESS = 4.0
"""Nats for each unit by which a score leads over most of a minute."""


class Reading(NamedTuple):
    """One way to understand a recording."""

    beliefs: Floats
    """`cells phases`"""
    expected: Floats
    """The beliefs that order and length give alone."""
    scale: Floats
    shift: Floats
    snr: SignalToNoise
    trellis: Trellis
    surprise: float
    """How far the beliefs stray from what was expected, in nats."""

    def correct(self, scores: Floats) -> Floats:
        return scores * self.scale + self.shift

    def ensembled(self, observed: Observed, site: Site) -> "Reading":
        """With beliefs that allow for lasting errors in the scores."""
        shifted = self.correct(observed.scores)[:, None] + site.perturbations(site.settings.score_error)
        emissions = site.settings.ensemble_temper * to_emissions(shifted, self.snr, observed.seconds, site.settings)
        trellis, _ = observed.forward(emissions, self.trellis.hmm)
        return self._replace(beliefs=trellis.beliefs().mean(1), trellis=trellis)


def decode(observed: Observed, site: Site) -> tuple[Floats, Indices, Reading]:
    """Beliefs and drawn paths from every reading, each as far as it is likely, and the likeliest steady one.

    Readings that fail in different ways disagree where a whole stretch may be wrong, and that lowers the confidence.
    """
    settings, random = site.settings, np.random.default_rng(0)
    weighted = [
        (share, one.ensembled(observed, site) if share > 0.05 else one) for share, one in _steady(observed, site)
    ]
    _, likelier = max(weighted, key=lambda pair: pair[0])
    mixture = [(share, one.beliefs, one.trellis) for share, one in weighted]

    (share, whole), *_ = weighted
    steady = (1 - settings.drift.share) * min(1, float(site.seconds) / observed.duration)
    if settings.drift.share and (drifting := share * (1 - steady) * whole.snr.noisiness(settings)) > 0.01:
        mixture[0] = (share - drifting, whole.beliefs, whole.trellis)
        mixture.append((drifting, *read_with_drift(observed, site)))
    paths = [trellis.draw(count, random) for share, _, trellis in mixture if (count := round(share * settings.draws))]
    return np.sum([share * beliefs for share, beliefs, _ in mixture], 0), np.concatenate(paths), likelier


def doubted(beliefs: Floats, observed: Observed, reading: Reading, settings: HMMSettings) -> Floats:
    """Noisy scores can be wrong for a whole stretch, so a phase loses belief that rests on them or the order alone."""
    in_place = reading.expected / reading.expected.max(1, keepdims=True)
    nearby = uniform_filter1d(observed.scores, max(1, round(0.75 * settings.drift_seconds / observed.seconds)), axis=0)
    doubts = [(settings.out_of_place, in_place), (settings.unsupported, special.softmax(SHARPNESS * nearby, 1))]
    for most, support in doubts:
        beliefs = beliefs * (1 - most * reading.snr.noisiness(settings) * (1 - support))
    others = 1 - np.eye(beliefs.shape[1])[beliefs.argmax(1)]
    return beliefs + (1 - beliefs.sum(1, keepdims=True)) * others / (beliefs.shape[1] - 1)


def _steady(observed: Observed, site: Site) -> list[tuple[float, Reading]]:
    """The readings with a steady offset, as a whole operation and as an excerpt, with their probabilities."""
    settings, whole, of_usual = site.settings, read(observed, site, whole=True), observed.duration / float(site.seconds)
    if of_usual > settings.surely_whole:
        return [(1.0, whole)]
    excerpt = read(observed, site, whole=False)
    better_fit = (_fit(observed, whole, site.snr) - _fit(observed, excerpt, site.snr)) / observed.duration
    longer = special.logit(min(of_usual, settings.full_share)) - special.logit(settings.even_share)
    share = float(special.expit(settings.fit_seconds * better_fit + settings.length_weight * longer))
    return [(share, whole), (1 - share, excerpt)]


def read(observed: Observed, site: Site, *, whole: bool, temper: float = 1.0) -> Reading:
    """Alternate between the beliefs and what they say of this recording's scores.

    A whole operation runs from first phase to last in its own time, and shows enough to measure its own scales and
    noise. An excerpt starts and ends anywhere, with the site's usual pace and noise.
    """
    usable, seconds, snr, settings = observed.usable, observed.seconds, site.snr, site.settings
    hmm = site.hmm(settings.whole_cut, observed.duration) if whole else site.hmm(cut=1.0)
    trellis, baseline = observed.forward(np.zeros_like(observed.scores)[:, None], hmm)
    expected = trellis.beliefs()[:, 0]
    scale = 1 / (observed.scores[usable].std(0) + 1e-3) if whole else np.ones(len(site.shares))
    scores, beliefs, offset = observed.scores[usable] * scale, expected, np.zeros_like(scale)
    for done in range(settings.passes):
        believed = beliefs[usable] * seconds
        spent, totals = believed.sum(0), believed.T @ scores
        if whole and done:
            snr = measure_snr(scores, beliefs[usable], seconds, settings)
            offset = estimate_offset(spent, totals, snr.signal, 0, settings)
            offset += midpoints(spent, totals, offset, snr.signal, settings)
        elif whole:
            offset = estimate_offset(spent, totals, 0, 0, settings)
        elif done:
            offset = estimate_offset(spent, totals, snr.signal, settings.excerpt_shrinkage, settings)
        emissions = temper * to_emissions(observed.scores * scale + site.log_prior - offset, snr, seconds, settings)
        trellis, found = observed.forward(emissions[:, None], hmm)
        beliefs = trellis.beliefs()[:, 0]
    surprise = float((beliefs * emissions)[usable].sum()) - found + baseline
    return Reading(beliefs, expected, scale, site.log_prior - offset, snr, trellis, surprise)


def _fit(observed: Observed, reading: Reading, snr: SignalToNoise) -> float:
    """How much of the scores' movement a reading explains, less its surprise. No offset enters this."""
    scores, beliefs = observed.scores[observed.usable], reading.beliefs[observed.usable]
    explained = ((scores - scores.mean(0)) * beliefs).sum()
    promised = snr.signal * len(beliefs) * (1 - np.square(beliefs.mean(0)).sum()) / 2
    return float(snr.gain * observed.seconds * (explained - promised)) - reading.surprise
