"""Decoding a finished recording, which may be a whole operation or an excerpt."""

from typing import NamedTuple

import numpy as np
from scipy import special

from alf_surg.core.arrays import Flags, Floats, Indices
from alf_surg.core.timeline import UNLABELLED
from alf_surg.workflow.emission import SignalToNoise, estimate_offset, measure_snr, midpoints, to_emissions
from alf_surg.workflow.hmm import HMM, RULED_OUT, forward_backward
from alf_surg.workflow.site import Site


class Observed(NamedTuple):
    """A recording's cells."""

    scores: Floats
    usable: Flags
    """Cells that show nothing, or nothing known, prove nothing."""
    seconds: float
    """Of one cell."""
    labels: Indices | None = None
    """Phases to hold fixed; `UNLABELLED` elsewhere."""

    @property
    def duration(self) -> float:
        return len(self.scores) * self.seconds

    def decode(self, emissions: Floats, hmm: HMM) -> tuple[Floats, float]:
        """The mean belief over a `steps batch phases` batch of emissions, and the mean log-likelihood."""
        emissions = emissions * self.usable[:, None, None]
        if self.labels is not None:
            known = self.labels != UNLABELLED
            emissions[known] = RULED_OUT * (1 - np.eye(emissions.shape[-1])[self.labels[known], None])
        beliefs, log_likelihood = forward_backward(emissions, hmm, self.seconds)
        return beliefs.mean(1), float(log_likelihood.mean())


class Reading(NamedTuple):
    """One way to understand a recording."""

    beliefs: Floats
    """`cells phases`"""
    expected: Floats
    """The beliefs that order and length give alone."""
    scale: Floats
    shift: Floats
    snr: SignalToNoise
    hmm: HMM
    surprise: float
    """How far the beliefs stray from what was expected, in nats."""

    def correct(self, scores: Floats) -> Floats:
        return scores * self.scale + self.shift

    def ensembled(self, observed: Observed, site: Site) -> "Reading":
        """With beliefs that allow for lasting errors in the scores."""
        shifted = self.correct(observed.scores)[:, None] + site.perturbations
        emissions = site.settings.ensemble_temper * to_emissions(shifted, self.snr, observed.seconds, site.settings)
        return self._replace(beliefs=observed.decode(emissions, self.hmm)[0])


def decode(observed: Observed, site: Site) -> Reading:
    """The likelier of the two readings, with the beliefs of both as far as each is likely."""
    settings, whole, excerpt = site.settings, read(observed, site, whole=True), read(observed, site, whole=False)
    better_fit = (_fit(observed, whole, site.snr) - _fit(observed, excerpt, site.snr)) / observed.duration
    length = special.logit(min(observed.duration / float(site.seconds), settings.full_share))
    longer = length - special.logit(settings.even_share)
    share = float(special.expit(settings.fit_seconds * better_fit + settings.length_weight * longer))
    likelier, other = (whole, excerpt) if share > 0.5 else (excerpt, whole)
    likelier, rest = likelier.ensembled(observed, site), min(share, 1 - share)
    other = other.ensembled(observed, site) if rest > 0.05 else other
    return likelier._replace(beliefs=(1 - rest) * likelier.beliefs + rest * other.beliefs)


def read(observed: Observed, site: Site, *, whole: bool, temper: float = 1.0) -> Reading:
    """Alternate between the beliefs and what they say of this recording's scores.

    A whole operation runs from first phase to last in its own time, and shows enough to measure its own scales and
    noise. An excerpt starts and ends anywhere, with the site's usual pace and noise.
    """
    usable, seconds, snr, settings = observed.usable, observed.seconds, site.snr, site.settings
    hmm = site.hmm(settings.whole_cut, observed.duration) if whole else site.hmm(cut=1.0)
    expected, baseline = observed.decode(np.zeros_like(observed.scores)[:, None], hmm)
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
        beliefs, found = observed.decode(emissions[:, None], hmm)
    surprise = float((beliefs * emissions)[usable].sum()) - found + baseline
    return Reading(beliefs, expected, scale, site.log_prior - offset, snr, hmm, surprise)


def _fit(observed: Observed, reading: Reading, snr: SignalToNoise) -> float:
    """How much of the scores' movement a reading explains, less its surprise. No offset enters this."""
    scores, beliefs = observed.scores[observed.usable], reading.beliefs[observed.usable]
    explained = ((scores - scores.mean(0)) * beliefs).sum()
    promised = snr.signal * len(beliefs) * (1 - np.square(beliefs.mean(0)).sum()) / 2
    return float(snr.gain * observed.seconds * (explained - promised)) - reading.surprise
