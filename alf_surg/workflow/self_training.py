"""Self-training: a few labels are spread over the recordings that they came from.

Each round scores the recordings, decodes each with its labels held fixed, and takes the beliefs as soft labels for the
next.
"""

from collections.abc import Callable, Sequence

import numpy as np

from alf_surg.core.arrays import Floats
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import UNLABELED, runs
from alf_surg.workflow.emission import Observed, SignalToNoise, measure_confusion, measure_snr
from alf_surg.workflow.offline import read
from alf_surg.workflow.order import phase_order
from alf_surg.workflow.pace import count_moves, gives_lengths, usual_lengths
from alf_surg.workflow.site import Site
from alf_surg.workflow.training_set import Example, TrainingSet

Rescore = Callable[[Sequence[Floats]], list[Floats]]
"""Each example's scores, given the last round's beliefs or, at first, none."""


def self_train(data: TrainingSet, rescore: Rescore, progress: Progress = silent) -> tuple[Site, list[Floats]]:
    """The site as the labels and the beliefs show it, and the beliefs about each example."""
    site = guess = _first_guess(data)
    tempers, wholes = data.settings.training.tempers, np.flatnonzero(data.whole)
    beliefs: list[Floats] = []
    for done, temper in enumerate(tempers, start=1):
        observed = [example.observed(own) for example, own in zip(data.examples, rescore(beliefs), strict=True)]
        readings = [
            read(one, site, whole=whole, temper=temper) for one, whole in zip(observed, data.whole, strict=True)
        ]
        beliefs = [
            (r.beliefs * one.usable[:, None]).astype(np.float32) for r, one in zip(readings, observed, strict=True)
        ]
        if len(wholes):
            shares = np.mean([beliefs[index].sum(0) / beliefs[index].sum() for index in wholes], 0)
            weight = _weight_of_guesses(data, float(site.trust), last=done == len(tempers))
            shares = (shares + 0.02 / len(shares)) ** weight * guess.shares ** (1 - weight)
            site = site._replace(shares=shares / shares.sum())
            if data.settings.step_seconds:
                site = count_moves([readings[index].trellis for index in wholes], guess, site)
        progress("Self-training", done, len(tempers))
    if len(wholes) and len(data.examples) > 1:  # a single recording's scores come from a scorer that has seen it
        site = _measured(site, [observed[index] for index in wholes], [beliefs[index] for index in wholes])
    return site._replace(means=_mean_embeddings(data, beliefs)), beliefs


def _measured(site: Site, observed: Sequence[Observed], beliefs: Sequence[Floats]) -> Site:
    """With what whole operations show of the scores of a scorer that has not seen them."""
    scores = [one.scores[one.usable] for one in observed]
    beliefs = [believed[one.usable] for one, believed in zip(observed, beliefs, strict=True)]
    each = zip(scores, beliefs, (one.seconds for one in observed), strict=True)
    signal, noise = np.median([measure_snr(*one, site.settings) for one in each], 0)
    confusion = site.settings.training.pattern_trust * measure_confusion(scores, beliefs, signal)
    return site._replace(signal=signal, noise=noise, confusion=confusion)


def _first_guess(data: TrainingSet) -> Site:
    """All of a site that the procedure and the labels tell directly."""
    examples, phases, settings = data.examples, len(data.procedure.phases), data.settings
    timelines = [example.timeline for example in examples]
    lengths = [example.duration for example, whole in zip(examples, data.whole, strict=True) if whole]
    usual = usual_lengths(data.procedure, timelines, settings.training.usual_phase_seconds)
    fields = dict.fromkeys(Site._fields, 0.0) | _flicker_snr(data, phases)._asdict()
    fields |= {"shares": usual / usual.sum(), "seconds": usual.sum(), "visits": np.ones(phases)}
    fields |= {"confusion": np.zeros((phases, phases))}
    known = data.earlier._asdict() if data.earlier else fields
    known |= {"variance": data.variance, "trust": max(_trust(examples), known["trust"])}
    known |= {"shows_blank": max(data.shows_blank, known["shows_blank"])}
    known |= {"seconds": np.median(lengths)} if lengths else {}
    if not (settings.step_seconds and data.earlier):
        known |= phase_order(data.procedure, timelines, settings.order, _places(data))._asdict()
    if settings.step_seconds and not data.earlier:
        known |= {"visits": np.full(phases, max(1, known["seconds"] / phases / settings.step_seconds))}
    return Site(settings, *(np.asarray(known[name], float) for name in Site._fields[1:]))


def _places(data: TrainingSet) -> Floats | None:
    """Where in whole operations each phase's labels lie on average; NaN for one that has none there."""
    wholes = [example for example, whole in zip(data.examples, data.whole, strict=True) if whole]
    if not wholes or data.settings.step_seconds:
        return None
    marks = np.concatenate([example.marks(len(data.procedure.phases)) for example in wholes])
    clock = np.concatenate([np.linspace(0, 1, len(example.labels)) for example in wholes])
    return clock @ marks / np.where(marks.any(0), marks.sum(0), np.nan)


def _weight_of_guesses(data: TrainingSet, trust: float, *, last: bool) -> float:
    """Against the first guess of the shares. Few labels give poor ones, and a phase that is favoured grows further."""
    if gives_lengths(data.procedure) and not data.settings.step_seconds:
        wholes = [example for example, whole in zip(data.examples, data.whole, strict=True) if whole]
        labeled = sum(float(np.mean(example.labels != UNLABELED)) for example in wholes)
        return max(labeled / (labeled + 0.5), trust * data.settings.training.lengths_trust)
    return (1 + trust) / 2 if last else trust


def _mean_embeddings(data: TrainingSet, beliefs: Sequence[Floats]) -> Floats:
    vectors, center = data.centered([example.vectors for example in data.examples])
    memberships = data.memberships(beliefs)
    own = (memberships / np.maximum(memberships.sum(0), 1e-9)).T @ vectors
    theirs = data.earlier.means - data.earlier.means.mean(0) if data.earlier else own
    return center + own + data.earlier_share(guessed=True)[:, None] * (theirs - own)


def _trust(examples: Sequence[Example]) -> float:
    """One less one over a typical phase's count of separate stretches or, if more, the share of time labelled."""
    phases = [example.labels[first] for example in examples for first, _ in runs(example.labels)]
    stretches = np.unique([phase for phase in phases if phase != UNLABELED], return_counts=True)[1]
    labeled = np.mean(np.concatenate([example.labels for example in examples]) != UNLABELED)
    return float(max(1 - 1 / np.median(stretches), labeled if len(phases) > len(examples) else 0))


def _flicker_snr(data: TrainingSet, phases: int) -> SignalToNoise:
    """What to expect of unit-variance scores, given how much of the variance is gone from cell to cell."""
    steps = [
        1 - (shown[lag:] * shown[:-lag]).sum(1)  # half the squared distance between two unit frames
        for example in data.examples
        for shown in [example.vectors[example.usable]]
        for lag in [max(1, round(data.settings.cell_seconds / example.seconds))]
    ]
    moved = np.concatenate(steps)
    flicker = min(0.6, float(np.mean(moved)) / (data.variance + 1e-9)) if len(moved) else 0.5
    signal = phases / np.sqrt(phases - 1) * (1 - flicker)
    noise = data.settings.training.flicker_seconds * flicker
    return SignalToNoise(signal, max(noise, data.settings.least_noise * signal**2))
