"""Decoding a finished recording, which may be a whole operation or a part of one."""

from typing import NamedTuple

import numpy as np
from scipy import special

from alf_surg.core.timeline import UNLABELLED
from alf_surg.workflow.arrays import Flags, Floats, Indices
from alf_surg.workflow.chain import Chain
from alf_surg.workflow.decoders import LEAST_EVIDENCE, forward_backward
from alf_surg.workflow.evidence import Clarity, estimate_offset, measure_clarity, midpoints, to_evidence
from alf_surg.workflow.site import Site

PASSES = 3
"""Beliefs give the offset and the clarity, which give better beliefs."""
WHOLE_CUT = 0.01
"""Even a recording of about the usual length may start late or end early."""
PART_CAUTION = 2.0
HEDGED_TEMPER = 0.7
"""A clarity that was measured against the decoder's own beliefs is too high."""
EVEN_SHARE = 0.2
"""A recording this share of the usual length is as likely whole as not, before its scores are heard."""
FULL_SHARE = 0.9
"""From this share on, only very clear scores can make it a part."""
LENGTH_WEIGHT = 4.0
FIT_SECONDS = 300.0
"""The readings' fits are compared over this much time, since on a long recording their errors add up too."""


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

    def decode(self, evidence: Floats, chain: Chain) -> tuple[Floats, float]:
        """The mean belief over a `steps batch phases` batch of evidence, and the mean log-likelihood."""
        evidence = evidence * self.usable[:, None, None]
        if self.labels is not None:
            known = self.labels != UNLABELLED
            evidence[known] = LEAST_EVIDENCE * (1 - np.eye(evidence.shape[-1])[self.labels[known], None])
        beliefs, log_likelihood = forward_backward(evidence, chain, self.seconds)
        return beliefs.mean(1), float(log_likelihood.mean())


class Reading(NamedTuple):
    """One way to understand a recording."""

    beliefs: Floats
    """`cells phases`"""
    expected: Floats
    """The beliefs that order and length give alone."""
    scale: Floats
    shift: Floats
    clarity: Clarity
    chain: Chain
    surprise: float
    """How far the beliefs stray from what was expected, in nats."""

    def correct(self, scores: Floats) -> Floats:
        return scores * self.scale + self.shift

    def hedged(self, observed: Observed, hedges: Floats) -> "Reading":
        """With beliefs that allow for lasting errors in the scores."""
        evidence = to_evidence(self.correct(observed.scores)[:, None] + hedges, self.clarity, observed.seconds)
        return self._replace(beliefs=observed.decode(HEDGED_TEMPER * evidence, self.chain)[0])


def decode(observed: Observed, site: Site) -> Reading:
    """The likelier of the two readings, with the beliefs of both as far as each is likely."""
    whole, part = read(observed, site, whole=True), read(observed, site, whole=False)
    better_fit = (_fit(observed, whole, site.clarity) - _fit(observed, part, site.clarity)) / observed.duration
    length = special.logit(min(observed.duration / float(site.seconds), FULL_SHARE)) - special.logit(EVEN_SHARE)
    share = float(special.expit(FIT_SECONDS * better_fit + LENGTH_WEIGHT * length))
    likelier, other = (whole, part) if share > 0.5 else (part, whole)
    likelier, rest = likelier.hedged(observed, site.hedges), min(share, 1 - share)
    other = other.hedged(observed, site.hedges) if rest > 0.05 else other
    return likelier._replace(beliefs=(1 - rest) * likelier.beliefs + rest * other.beliefs)


def read(observed: Observed, site: Site, *, whole: bool, temper: float = 1.0) -> Reading:
    """Alternate between the beliefs and what they say of this recording's scores.

    A whole operation runs from first phase to last in its own time, and shows enough to measure its own scales and
    clarity. A part starts and ends anywhere, at the site's usual pace and clarity.
    """
    usable, seconds, clarity = observed.usable, observed.seconds, site.clarity
    chain = site.chain(WHOLE_CUT, observed.duration) if whole else site.chain(cut=1.0)
    expected, baseline = observed.decode(np.zeros_like(observed.scores)[:, None], chain)
    scale = 1 / (observed.scores[usable].std(0) + 1e-3) if whole else np.ones(len(site.shares))
    scores, beliefs, offset = observed.scores[usable] * scale, expected, np.zeros_like(scale)
    for done in range(PASSES):
        believed = beliefs[usable] * seconds
        spent, totals = believed.sum(0), believed.T @ scores
        if whole and done:
            clarity = measure_clarity(scores, beliefs[usable], seconds)
            offset = estimate_offset(spent, totals, clarity.signal, caution=0)
            offset += midpoints(spent, totals, offset, clarity.signal)
        elif whole:
            offset = estimate_offset(spent, totals, signal=0, caution=0)
        elif done:
            offset = estimate_offset(spent, totals, clarity.signal, PART_CAUTION)
        evidence = temper * to_evidence(observed.scores * scale + site.favour - offset, clarity, seconds)
        beliefs, found = observed.decode(evidence[:, None], chain)
    surprise = float((beliefs * evidence)[usable].sum()) - found + baseline
    return Reading(beliefs, expected, scale, site.favour - offset, clarity, chain, surprise)


def _fit(observed: Observed, reading: Reading, clarity: Clarity) -> float:
    """How much of the scores' movement a reading explains, less its surprise. No offset enters this."""
    scores, beliefs = observed.scores[observed.usable], reading.beliefs[observed.usable]
    explained = ((scores - scores.mean(0)) * beliefs).sum()
    promised = clarity.signal * len(beliefs) * (1 - np.square(beliefs.mean(0)).sum()) / 2
    return float(clarity.gain * observed.seconds * (explained - promised)) - reading.surprise
