"""Finding a second operation in one recording: two passes through the order fit far better than one."""

from collections.abc import Iterable, Iterator

import numpy as np

from alf_surg.core.arrays import Floats
from alf_surg.embedding.embeddings import looks
from alf_surg.workflow.emission import Observed
from alf_surg.workflow.offline import read
from alf_surg.workflow.site import Site

LEAST_PHASES = 4
LEAST_SHARE = 1 / 20
"""Of the recording, for either operation."""
LABEL_WEIGHT = 0.25
"""Standardized scores for each nat. In fitting, labels help to say on which side of the start a stretch lies."""


def find_restart(observed: Observed, site: Site, breaks: Iterable[int] = ()) -> int | None:
    """The cell at which the phases start over, if they do. Where steps repeat, that means nothing.

    Anywhere, it takes a whole operation on each side. After one of the `breaks`, one side may be only part of one.
    """
    scores, settings, margin = observed.scores, site.settings.restart, max(8, int(len(observed.scores) * LEAST_SHARE))
    repeats = site.end.max() < 0.5 or site.visits.max() > 1.5
    repeats |= site.settings.step_seconds > 0 and not site.confusion.any()  # gestures that only clips have shown
    if repeats or scores.shape[1] < LEAST_PHASES or len(scores) <= 2 * margin or observed.vectors is None:
        return None

    def whole_sides(cell: int) -> Iterator[bool]:
        return (_shows_most_phases(side, observed.seconds, site) for side in np.split(scores, [cell]))

    standardized = (scores - scores.mean(0)) / (scores.std(0) + 1e-9) + LABEL_WEIGHT * observed.told
    ordered = standardized[:, np.argsort(_places(site))]
    once = _in_order(ordered)
    twice = (once + _in_order(ordered[::-1, ::-1])[::-1])[:-1]
    is_brief = site.seconds / scores.shape[1] < settings.brief_seconds
    for cell in () if is_brief else breaks:
        shorter = min(cell, len(scores) - cell)
        is_long_enough = shorter * observed.seconds > settings.part_share * site.seconds
        if is_long_enough and twice[cell] - once[-1] > settings.part_gain * shorter and any(whole_sides(cell)):
            return cell

    change = np.square(observed.vectors - np.roll(observed.vectors, 1, 0)).sum(1)
    apart = settings.change_weight * change / (change.std() + 1e-9)
    apart += settings.link_weight * _missing_links(observed.vectors)
    cell = margin + int((twice + apart)[margin:-margin].argmax())
    if is_brief:  # such steps may cycle, whatever the procedure says
        is_twice_and_no_more = twice[cell] > settings.brief_share * ordered.max(1).sum()
        if not (is_twice_and_no_more and observed.duration > 1.5 * site.seconds):
            return None
    if twice[cell] - once[-1] < settings.least_gain * min(cell, len(scores) - cell):
        return None
    return cell if all(whole_sides(cell)) else None


def _shows_most_phases(scores: Floats, cell_seconds: float, site: Site) -> bool:
    """Whether each phase's score stands out while it lasts: clearly on average, and in the fainter half too."""
    beliefs = read(Observed(scores, np.ones(len(scores), bool), cell_seconds), site, whole=True).beliefs
    means = beliefs.T @ (scores - scores.mean(0)) / (beliefs.sum(0)[:, None] + 3)
    contrasts, settings = np.sort(means.diagonal() - means.mean(1)), site.settings.restart
    faint, clear = (half.mean() for half in np.split(contrasts, [len(contrasts) // 2]))
    return bool(contrasts.mean() > settings.least_contrast and faint > settings.faint_share * clear)


def _missing_links(vectors: Floats, each: int = 5) -> Floats:
    """A cell links to those most like it, and few links join two patients. How far their count dips at each cell."""
    shown, cells = looks(vectors), len(vectors)
    batches = np.array_split(shown, cells // 256 + 1)
    alike = np.concatenate([np.argpartition(-some @ shown.T, each)[:, : each + 1].copy() for some in batches])
    own = np.arange(cells)[:, None]
    opened, closed = (np.bincount(end(alike, own).ravel() + 1, None, cells + 1) for end in (np.minimum, np.maximum))
    links = np.cumsum(opened - closed)[:-1] / each
    return np.minimum(np.maximum.accumulate(links), np.maximum.accumulate(links[::-1])[::-1]) - links


def _places(site: Site) -> Floats:
    """How many phases are expected to come before each."""
    visits = np.linalg.inv(np.eye(len(site.start)) - site.moves)
    return site.start @ visits @ visits / (site.start @ visits)


def _in_order(scores: Floats) -> Floats:
    """For each length, the best sum of the scores so far along a path that takes the phases in their order."""
    totals = np.vstack([np.zeros(scores.shape[1]), scores.cumsum(0)])
    best = totals[:, 0]
    for total in totals.T[1:]:
        best = total + np.maximum.accumulate(best - total)
    return best
