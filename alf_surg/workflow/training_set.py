"""A site's recordings in cells, and one table of them that scorers are fitted on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from alf_surg.core.arrays import Flags, Floats, Indices
from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import UNLABELED, Timeline
from alf_surg.workflow.cells import Cells
from alf_surg.workflow.distribution import distances, is_far_out
from alf_surg.workflow.emission import Observed
from alf_surg.workflow.settings import HMMSettings
from alf_surg.workflow.site import Site

if TYPE_CHECKING:
    from alf_surg.stages import Operation


class Example(NamedTuple):
    """One recording, in cells."""

    vectors: Floats
    """The backbone's."""
    features: Floats
    usable: Flags
    labels: Indices
    seconds: float
    """Of one cell."""
    timeline: Timeline

    @property
    def duration(self) -> float:
        return len(self.vectors) * self.seconds

    def observed(self, scores: Floats) -> Observed:
        return Observed(scores, self.usable, self.seconds, self.labels, self.vectors)

    def marks(self, phases: int) -> Floats:
        """`cells phases`: one where a cell is labelled so."""
        return np.eye(phases + 1, dtype=np.float32)[self.labels, :phases]


def to_examples(
    operations: Sequence["Operation"],
    features: Sequence[Floats],
    phases: Sequence[str],
    settings: HMMSettings,
    fps: float,
) -> tuple[list[Example], bool]:
    """The operations in cells, and whether blank frames were kept, as they are if a phase has no others."""
    labels = [operation.frame_labels(phases) for operation in operations]
    marked, blank = np.concatenate(labels), np.concatenate([operation.embeddings.blank for operation in operations])
    shows_blank = bool(set(marked[blank]) - set(marked[~blank]) - {UNLABELED})
    examples = []
    for (frames, timeline), own, of_frames in zip(operations, labels, features, strict=True):
        cells, usable = Cells.over(frames.times, frames.duration, settings, fps), shows_blank | ~frames.blank
        of_cell = cells.label(np.where(usable, own, UNLABELED))
        usable &= own == of_cell[cells.of_frame]
        vectors, _ = cells.pool(frames.vectors.numpy(), usable)
        examples.append(Example(vectors, *cells.pool(of_frames, usable), of_cell, cells.seconds, timeline))
    return examples, shows_blank


class TrainingSet(NamedTuple):
    examples: list[Example]
    procedure: Procedure
    settings: HMMSettings
    earlier: Site | None
    """Another site's, which this one adds to."""
    whole: Flags
    """Which examples are whole operations, and not clips or excerpts."""
    variance: float
    shows_blank: bool
    rows: Indices
    """Which of all examples' cells, one recording after another, the table holds."""
    owners: Indices
    marks: Floats
    features: Floats
    """Less their operation's own mean, which is mostly patient, lens and light; or, in a clip, less the site's."""
    center: Floats
    """The site's mean."""

    @classmethod
    def gather(
        cls,
        operations: Sequence["Operation"],
        features: Sequence[Floats],
        procedure: Procedure,
        settings: HMMSettings,
        fps: float,
        earlier: Site | None = None,
    ) -> "TrainingSet":
        """`features` holds each operation's, frame by frame."""
        phases = len(procedure.phases)
        examples, shows_blank = to_examples(operations, features, procedure.names, settings, fps)
        means, variance = _labeled_spread(examples, phases, earlier)
        kept = [one for example in examples if (one := _in_distribution(example, means, variance, settings))]
        whole = _are_whole(kept, phases, settings)
        marks = np.concatenate([example.marks(phases) for example in kept])
        rows = _thinned(marks, settings.training.max_rows)
        owners = np.repeat(np.arange(len(kept)), [len(example.labels) for example in kept])[rows]
        known = kept, procedure, settings, earlier, whole, variance, shows_blank, rows, owners, marks[rows]
        return cls(*known, *cls(*known, marks, marks).centered([example.features for example in kept]))

    def centered(self, values: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The table's rows of each example's values, less their operation's mean or the site's; and the site's."""
        own = np.array([one[example.usable].mean(0) for one, example in zip(values, self.examples, strict=True)])
        table = np.concatenate(values)[self.rows]
        center = (own[self.whole] if self.whole.any() else (_columns(self.marks).T @ table)[self.marks.any(0)]).mean(0)
        return table - np.where(self.whole[:, None], own, center)[self.owners], center

    def memberships(self, beliefs: Sequence[Floats] = (), without: int | None = None) -> Floats:
        """`rows phases`, from labels and beliefs. A fold that is left out lends only labels that no other fold has."""
        inside, share = (
            (self.owners % self.settings.training.folds != without)[:, None],
            self.settings.training.label_share,
        )
        marks = self.marks * (inside | ~(self.marks * inside).any(0))
        guesses = np.concatenate(beliefs)[self.rows] * inside if beliefs else np.zeros_like(marks)
        return share * _columns(marks) + (1 - share) * _columns(guesses)

    def residues(self, beliefs: Sequence[Floats], means: Floats, without: int | None = None) -> Floats:
        """What the phases' means leave unexplained of the table's rows outside a fold."""
        guesses = np.concatenate(beliefs)[self.rows]
        inside = (self.owners % self.settings.training.folds != without) & guesses.any(1)
        return self.features[inside] - guesses[inside] @ means

    def earlier_share(self, guessed: bool) -> Floats:
        """Another site counts as one more recording of each phase, and this site's guesses as half of one."""
        recordings = np.sum([example.marks(self.marks.shape[1]).any(0) for example in self.examples], 0)
        return (self.earlier is not None) / (1 + recordings + 0.5 * guessed)


def _labeled_spread(examples: Sequence[Example], phases: int, earlier: Site | None) -> tuple[Floats, float]:
    """Each phase's mean embedding, and the variance over all phases. Another site's fill what the labels lack."""
    vectors = np.concatenate([example.vectors[example.labels != UNLABELED] for example in examples])
    marks = np.concatenate([example.marks(phases)[example.labels != UNLABELED] for example in examples])
    means, weights = _columns(marks).T @ vectors, _columns(marks).sum(1) / marks.any(0).sum()
    # Frames have unit length, so this is the variance of single frames, however many a cell has pooled.
    variance = max(1 - float(np.square(np.average(vectors.astype(float), 0, weights)).sum()), 1e-6)
    stretches = sum(len(example.timeline.segments) for example in examples)
    variance *= 1 + 1 / max(stretches - 1, 1)  # Bessel's correction: a stretch, not a cell, is one sample
    if earlier is None:
        return means, variance
    shown = marks.sum(0) > 0
    moved = earlier.means + (means - earlier.means)[shown].mean(0)
    return np.where(shown[:, None], means, moved), max(variance, float(earlier.variance))


def _in_distribution(example: Example, means: Floats, variance: float, settings: HMMSettings) -> Example | None:
    """Unlabelled time outside the body teaches nothing, nor does an unlabelled recording of something else."""
    far, labeled = distances(example.vectors, means, variance), example.labels != UNLABELED
    lenient = far[example.usable] / settings.training.lenience
    if not labeled.any() and is_far_out(lenient, example.seconds, settings.distribution):
        return None
    return example._replace(usable=labeled | (example.usable & (far < settings.distribution.outlier)))


def _are_whole(examples: Sequence[Example], phases: int, settings: HMMSettings) -> Flags:
    durations = np.array([example.duration for example in examples])
    shown = np.array([len(set(example.labels.tolist()) - {UNLABELED}) for example in examples])
    covered = np.array([np.mean(example.labels != UNLABELED) for example in examples])
    shows_most = shown > max(1, min(phases / 2, 2 if settings.step_seconds else phases))
    could_be = shows_most | (covered < 0.5)
    surely = shows_most | (could_be & (durations >= settings.training.whole_phase_seconds * phases))
    return shows_most | (could_be & (durations >= np.median(durations[surely]) / 2)) if surely.any() else surely


def _thinned(marks: Floats, most_rows: int) -> Indices:
    """Evenly spread rows, and besides enough of each phase's labelled ones."""
    groups = [np.arange(len(marks)), *map(np.flatnonzero, marks.T)]
    limits = [most_rows, *[most_rows // 2 // marks.shape[1]] * marks.shape[1]]
    return np.unique(
        np.concatenate([rows[:: len(rows) // most + 1] for rows, most in zip(groups, limits, strict=True)])
    )


def _columns(weights: Floats) -> Floats:
    """Each column as shares of its sum; a sum below one cell counts for that much less."""
    return weights / np.maximum(weights.sum(0), 1)
