"""From a recording's scores to its `Timeline`, around a person's labels and the time that is not surgery."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from alf_surg.core.arrays import Flags, Floats, Indices
from alf_surg.core.timeline import (
    NOT_SURGERY,
    UNLABELED,
    Exclusion,
    Segment,
    Timeline,
    bounds,
    is_moment,
    on_screen,
    runs,
)
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.embedding.threads import on_one_core
from alf_surg.model.correction import corrected
from alf_surg.model.draws import Draws, shared_draws, slipped
from alf_surg.model.exclusion import after_any_break, breaks_before, excluded_time, is_excluded, without
from alf_surg.model.stream import Stream

if TYPE_CHECKING:
    from alf_surg.model.configuration import AlfSurgConfig
    from alf_surg.model.modeling import AlfSurgForPhaseRecognition

EXPLAINING_CHUNKS = 16
"""How many chunks, evenly spread, speak for a long segment."""


class Pieces(NamedTuple):
    """A recording that is cut at every frame, and at every edge of a label or an exclusion."""

    edges: NDArray[np.float64]
    rows: Indices
    """Each one's frame."""
    fixed: Indices
    """A person's labels."""
    kept: Flags
    excluded: tuple[Exclusion, ...]

    @classmethod
    def of(cls, frames: Embeddings, labels: Timeline, config: "AlfSurgConfig") -> "Pieces":
        excluded = excluded_time(frames, labels, config.ignored_exclusions)
        cuts = np.append(bounds(labels), bounds(excluded))
        times = np.union1d(np.append(0.0, frames.times[1:]), cuts[cuts < frames.duration - 1e-6])
        rows, fixed = on_screen(frames.times, times), labels.indices_at(times, config.phases)
        return cls(np.append(times, frames.duration), rows, fixed, ~is_excluded(times, excluded), excluded)

    @property
    def times(self) -> NDArray[np.float64]:
        return self.edges[:-1]

    @property
    def seconds(self) -> Floats:
        return np.diff(self.edges)

    def surgery(self, scores: Floats, frames: Embeddings, config: "AlfSurgConfig") -> tuple[Floats, Embeddings]:
        """What a decoder is given: the pieces that are kept, with the scores that the labels have corrected."""
        kept = without(replace(replace(frames, patches=None).take(self.rows), times=self.times), self.excluded)
        reach = min(config.label_reach_seconds, kept.duration / 2)
        return corrected(scores[self.rows[self.kept]], kept, self.fixed[self.kept], reach), kept


@on_one_core()
def decode(
    model: "AlfSurgForPhaseRecognition",
    frames: Embeddings,
    scores: Floats,
    labels: Timeline | None = None,
    *,
    online: bool = False,
) -> tuple[Timeline, Draws | None]:
    config, labels = model.config, labels or Timeline("", ())
    if online:
        streamed, found = Stream(model).run(scores, replace(frames, patches=None))
        frames = replace(frames, excluded=found)
    pieces = Pieces.of(frames, labels, config)
    if not pieces.kept.any():
        return Timeline(labels.video, (), config.phases, online=online, unfamiliar=True, excluded=pieces.excluded), None
    if online:
        posterior = streamed._replace(probabilities=streamed.probabilities[pieces.rows[pieces.kept]])
    else:
        posterior = model.decoder(*pieces.surgery(scores, frames, config), pieces.fixed[pieces.kept])

    # An excluded piece takes the probabilities of the last one before it, and keeps them if it is a brief interruption.
    before = np.maximum(np.cumsum(pieces.kept) - 1, 0)
    believed, fixed = np.asarray(posterior.probabilities)[before], pieces.fixed
    probabilities = np.where(fixed[:, None] == UNLABELED, believed, np.eye(len(config.phases))[fixed])
    choice = probabilities.argmax(1)
    choice[_in_no_phase(choice, pieces, config.interruption_seconds)] = UNLABELED

    counted = np.flatnonzero(choice != UNLABELED)
    paths = shared_draws(believed[counted]) if posterior.paths is None else posterior.paths[:, before[counted]]
    held = np.where(fixed[counted] == UNLABELED, paths, fixed[counted].astype(np.int16))
    times, seconds = pieces.times[counted], pieces.seconds[counted]
    draws = Draws(times, seconds, fixed[counted], choice[counted], held, len(config.phases))
    sampled = (choice != UNLABELED) & np.append(True, np.diff(pieces.rows) > 0)
    return replace(
        _segmented(pieces, choice, probabilities.max(1), labels, config),
        online=online,
        unfamiliar=posterior.unfamiliar,
        times=frames.times[pieces.rows[sampled]],
        probabilities=probabilities[sampled],
        sampled_durations=(draws._replace(paths=slipped(draws, posterior.slip)) if posterior.slip else draws).durations,
    ), draws


@on_one_core()
def second_start(
    model: "AlfSurgForPhaseRecognition", frames: Embeddings, scores: Floats, labels: Timeline
) -> float | None:
    """When a second operation starts in the same recording, if one does."""
    pieces = Pieces.of(frames, labels, model.config)
    if not len(times := pieces.times[pieces.kept]):
        return None
    breaks = np.flatnonzero(breaks_before(times, pieces.excluded)).tolist()
    piece = model.decoder.restart(*pieces.surgery(scores, frames, model.config), breaks)
    return None if piece is None else after_any_break(times, piece, pieces.excluded)


@on_one_core()
def explained(model: "AlfSurgForPhaseRecognition", frames: Embeddings, timeline: Timeline) -> Timeline:
    """If texts had a part in the scores: the segments with their phases' atomic actions and matches, best first."""
    if not (texts := getattr(model.scorer, "texts", ())) or not timeline.segments:
        return timeline
    counts = [min(EXPLAINING_CHUNKS, 1 + int(row.duration * model.config.fps / model.window)) for row in timeline]
    times = [row.start + (np.arange(n) + 0.5) * row.duration / n for row, n in zip(timeline, counts, strict=True)]
    outputs = model.outputs(frames, np.concatenate(times), online=timeline.online)
    matches = torch.cat([output["matches"].float().cpu() for output in outputs]).split(counts)

    def with_atoms(segment: Segment, own: torch.Tensor) -> Segment:
        index = timeline.phases.index(segment.phase)
        atoms = zip(texts[index], own[:, index].mean(0).tolist(), strict=False)  # drops the padding
        return replace(segment, atoms=tuple((text, round(s, 3)) for text, s in sorted(atoms, key=lambda a: -a[1])))

    return replace(timeline, segments=tuple(map(with_atoms, timeline, matches)))


def _segmented(
    pieces: Pieces, choice: Indices, confidence: Floats, labels: Timeline, config: "AlfSurgConfig"
) -> Timeline:
    """A stretch that a person labelled is a segment of its own, with no confidence."""
    phases, stretches = config.phases, Timeline("", tuple(row for row in labels if not is_moment(row)))
    is_personal = stretches.indices_at(pieces.times, phases) != UNLABELED
    edges, sure = pieces.edges.tolist(), np.append(0, np.cumsum(pieces.seconds * confidence)).tolist()

    def segments(groups: Indices) -> Iterator[Segment]:
        for first, past in (run for run in runs(groups) if groups[run[0]] >= 0):
            mean = round((sure[past] - sure[first]) / max(edges[past] - edges[first], 1e-9), 3)
            yield Segment(edges[first], edges[past], phases[choice[first]], None if is_personal[first] else mean)

    return Timeline(
        labels.video,
        tuple(segments(2 * choice + is_personal)),
        phases,
        detail=tuple(segments(np.where(choice == UNLABELED, UNLABELED, np.arange(len(choice))))),
        doubtful=tuple(segments(np.where(confidence < config.doubtful_below, choice, UNLABELED))),
        excluded=pieces.excluded,
    )


def _in_no_phase(choice: Indices, pieces: Pieces, interruption_seconds: float) -> Flags:
    """All excluded time, but for interruptions that nobody labelled, and that are too brief to hide a boundary."""
    outside, longest = ~pieces.kept, min(interruption_seconds, float(pieces.seconds @ pieces.kept) / 10)
    for first, past in runs(outside):
        at_an_end = first == 0 or past == len(choice)
        share = 1 / 10 if at_an_end else 1 if choice[first - 1] == choice[past] else 1 / 3
        outside[first:past] &= pieces.edges[past] - pieces.edges[first] > share * longest
    return outside | is_excluded(pieces.times, [one for one in pieces.excluded if one.reason == NOT_SURGERY])
