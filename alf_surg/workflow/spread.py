"""Fitting the whole-operation model: a few labels are spread over the recordings that they came from.

Each round scores a recording with a scorer fitted on the other recordings, decodes it with its labels held fixed,
and takes the beliefs as soft labels for the next. A scorer that had seen the recording would only repeat its own
mistakes.
"""

from collections.abc import Sequence

import numpy as np

from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import UNLABELLED, runs
from alf_surg.workflow.arrays import Floats
from alf_surg.workflow.cells import CELL_SECONDS
from alf_surg.workflow.evidence import LEAST_NOISE, Clarity, measure_clarity
from alf_surg.workflow.examples import Example
from alf_surg.workflow.lessons import FOLDS, Lessons
from alf_surg.workflow.offline import Observed, read
from alf_surg.workflow.order import phase_order
from alf_surg.workflow.scorer import factorise, ridge
from alf_surg.workflow.site import RANK, Site

TEMPERS = (0.3, 1.0, 1.0)
"""One a round. The first scorer knows the labelled cells alone, so it is believed less."""
USUAL_PHASE_SECONDS = 300.0
"""Stands in until a whole operation has been seen."""
FLICKER_SECONDS = 30.0
"""Noise for each unit of the scores' variance that is flicker, where no whole operation shows the clarity."""


def fit_site(
    examples: Sequence[Example], procedure: Procedure, earlier: Site | None = None, progress: Progress = silent
) -> Site:
    """Fit on labelled and unlabelled recordings, adding to what an `earlier` site knew."""
    lessons = Lessons.gather(examples, len(procedure.phases), earlier)
    site, beliefs = spread(lessons, first_guess(lessons, procedure, earlier), progress)
    stats = lessons.moments(beliefs)
    weights, bias = ridge(stats)
    return site._replace(weights=weights, bias=bias, means=stats.means, factors=factorise(stats.covariance, RANK))


def first_guess(lessons: Lessons, procedure: Procedure, earlier: Site | None = None) -> Site:
    """All of a site that the labels tell directly. It has no scorer yet."""
    examples, phases = lessons.examples, len(procedure.phases)
    lengths = [example.duration for example, whole in zip(examples, lessons.whole, strict=True) if whole]
    fields = {name: np.zeros(shape) for name, shape in Site.shapes(phases, len(lessons.centre)).items()}
    fields |= {"shares": np.full(phases, 1 / phases), "seconds": np.array(USUAL_PHASE_SECONDS * phases)}
    known = earlier._asdict() if earlier else fields | _flicker_clarity(lessons, phases)._asdict()
    known |= phase_order(procedure, (example.timeline for example in examples))._asdict()
    known |= {"centre": lessons.centre, "variance": lessons.variance, "trust": max(_trust(examples), known["trust"])}
    known |= {"seconds": np.median(lengths)} if lengths else {}
    return Site(**{name: np.asarray(value) for name, value in known.items()})


def spread(lessons: Lessons, site: Site, progress: Progress = silent) -> tuple[Site, list[Floats]]:
    """The beliefs about each recording, and the site with the shares and clarity that they show."""
    beliefs: list[Floats] = []
    for done, temper in enumerate(TEMPERS):
        scorers = [ridge(lessons.moments(beliefs, fold)) for fold in range(min(FOLDS, len(lessons.examples)))]
        scores = [
            site._replace(weights=scorers[index % FOLDS][0], bias=scorers[index % FOLDS][1]).score(example.vectors)
            for index, example in enumerate(lessons.examples)
        ]
        beliefs = [
            _believe(example, own, site, bool(whole), temper)
            for example, own, whole in zip(lessons.examples, scores, lessons.whole, strict=True)
        ]
        if len(wholes := np.flatnonzero(lessons.whole)):
            shares = np.mean([beliefs[index].sum(0) / beliefs[index].sum() for index in wholes], 0)
            # Few labels give poor shares, and a phase that is favoured for its share grows further.
            site = site._replace(shares=_flattened(shares, float(site.trust)))
        progress("Spreading the labels", done + 1, len(TEMPERS))
    if not len(wholes):
        return site, beliefs
    measured = [
        measure_clarity(scores[index][example.usable], beliefs[index][example.usable], example.seconds)
        for index in wholes
        for example in [lessons.examples[index]]
    ]
    signal, noise = np.median(measured, 0)
    return site._replace(shares=_flattened(shares, (1 + float(site.trust)) / 2), signal=signal, noise=noise), beliefs


def _believe(example: Example, scores: Floats, site: Site, whole: bool, temper: float) -> Floats:
    if np.all((example.labels != UNLABELLED) | ~example.usable):
        return example.marks(len(site.shares))
    observed = Observed(scores, example.usable, example.seconds, example.labels)
    return (read(observed, site, whole=whole, temper=temper).beliefs * example.usable[:, None]).astype(np.float32)


def _flattened(shares: Floats, power: float) -> Floats:
    weights = (shares + 0.02 / len(shares)) ** power
    return weights / weights.sum()


def _trust(examples: Sequence[Example]) -> float:
    """One less one over a typical phase's count of separate stretches or, if more, the share of time labelled."""
    phases = [example.labels[first] for example in examples for first, _ in runs(example.labels)]
    stretches = np.unique([phase for phase in phases if phase != UNLABELLED], return_counts=True)[1]
    labelled = np.mean(np.concatenate([example.labels for example in examples]) != UNLABELLED)
    return float(max(1 - 1 / np.median(stretches), labelled if len(phases) > len(examples) else 0))


def _flicker_clarity(lessons: Lessons, phases: int) -> Clarity:
    """The clarity to expect of unit-variance scores, given how much of the variance is gone from cell to cell."""
    steps = [
        1 - (shown[lag:] * shown[:-lag]).sum(1)  # half the squared distance between two unit frames
        for example in lessons.examples
        for shown, lag in [(example.vectors[example.usable], max(1, round(CELL_SECONDS / example.seconds)))]
    ]
    moved = np.concatenate(steps)
    flicker = min(0.6, float(np.mean(moved)) / (lessons.variance + 1e-9)) if len(moved) else 0.5
    signal = phases / np.sqrt(phases - 1) * (1 - flicker)
    return Clarity(signal, max(FLICKER_SECONDS * flicker, LEAST_NOISE * signal**2))
