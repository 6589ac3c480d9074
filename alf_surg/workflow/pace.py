"""How long phases last: by the procedure, by the labels, and for brief steps that repeat, by what was decoded."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from alf_surg.core.arrays import Floats
from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import Timeline
from alf_surg.workflow.hmm import Trellis
from alf_surg.workflow.settings import HMMSettings
from alf_surg.workflow.site import Site

BRIEF_SECONDS = 40.0
"""Steps with less room than this each are gestures, and not an operation's phases."""
BRIEF_CLIP_SECONDS = 7.0
"""If nothing else tells, clips that are briefer than this are whole gestures. A phase's are cut longer."""
ORDER_WORTH = 2.0
"""How many counted moves out of a step the first guess of the order is worth."""


def gives_lengths(procedure: Procedure) -> bool:
    return any(phase.minutes for phase in procedure.phases)


def usual_lengths(procedure: Procedure, labels: Sequence[Timeline], otherwise: float) -> Floats:
    """Each phase's seconds by the procedure, unless the labelled rows are longer than that."""
    if not (given := [phase.usual_seconds for phase in procedure.phases if phase.usual_seconds]):
        return np.full(len(procedure.phases), otherwise)
    rows = [[row.duration for one in labels for row in one if row.phase == name] or [0] for name in procedure.names]
    filed = [phase.usual_seconds or np.median(given) for phase in procedure.phases]
    return np.maximum(filed, list(map(np.median, rows)))


def step_seconds(procedure: Procedure, labels: Sequence[Timeline], durations: Sequence[float]) -> float:
    """About how long a step lasts if the steps are brief or come in cycles, and otherwise 0.

    A label may be any part of its step, so it gives the least. The most is a step's room in a recording.
    """
    rooms, cycles = [], []
    for timeline, duration in zip(labels, durations, strict=True):
        starts = [next(rows).start for _, rows in groupby(timeline, lambda row: row.phase)]
        if len(starts) > 1 or sum(row.duration for row in timeline) < duration / 2:  # not a clip of one phase
            rooms.append(duration / max(len(procedure.phases), len(starts)))
        if len(starts) > 1:
            repeats = len(starts) >= 2 * len({row.phase for row in timeline})
            cycles.append(np.median(np.diff(starts)) if repeats else np.inf)
    cycle = np.quantile(cycles or [np.inf], 0.5, method="lower")
    typical = np.average(rooms, weights=rooms) if rooms else np.inf  # of the time, so that a few excerpts do not decide
    room = float(np.minimum(typical, usual_lengths(procedure, labels, np.inf).mean()))
    label = float(np.median([row.duration for one in labels for row in one]))
    if room == np.inf and label < BRIEF_CLIP_SECONDS:
        return label
    if room > BRIEF_SECONDS and cycle > BRIEF_SECONDS:
        return 0.0
    most = min(float(np.median(rooms or [np.inf])), room, float(cycle))
    return float(np.clip(label, most / 5, most))


def for_steps(seconds: float) -> HMMSettings:
    """Settings for steps of this length, which may follow each other in any order until the recordings show one."""
    faster = HMMSettings().faster(HMMSettings().training.usual_phase_seconds / seconds)
    changes = {
        "order": faster.order.model_copy(update={"unforeseen": 0.2, "file_worth": 4.0, "guess_worth": 100.0}),
        "training": faster.training.model_copy(update={"tempers": (0.5, 1, 1, 1, 1), "contradicted_below": 0.0}),
        "online": faster.online.model_copy(update={"return_seconds": 0.0, "gain": 2.0}),
        # A fixed camera shows little variance, against which any other day's light and table look far out.
        "distribution": faster.distribution.model_copy(update={"recording": 4.0, "glimpse": 5.0, "outlier": 12.0}),
    }
    return faster.model_copy(update=changes | {"step_seconds": seconds, "paces": (0.5, 1.0, 2.0), "whole_cut": 0.2})


def count_moves(trellises: Sequence[Trellis], guess: Site, site: Site, draws: int = 16) -> Site:
    """The site with the order and the visits that these recordings' paths show: one step of stochastic EM."""
    phases, random = len(guess.shares), np.random.default_rng(0)
    counts = np.zeros((phases + 1, phases + 1))  # the last row is the start, the last column the end
    for trellis in trellises:
        paths = np.pad(trellis.draw(draws, random), [(0, 0), (1, 1)], constant_values=phases)
        np.add.at(counts, (paths[:, :-1], paths[:, 1:]), 1 / draws)
    np.fill_diagonal(counts, 0)
    visits = (counts.sum(0)[:-1] + 0.1) / len(trellises)
    counts += ORDER_WORTH * np.block([[guess.moves, guess.end[:, None]], [guess.start, 0]])
    counts /= counts.sum(1, keepdims=True)
    return site._replace(visits=visits, start=counts[-1, :-1], moves=counts[:-1, :-1], end=counts[:-1, -1])
