"""From a recording's scores to its `Timeline`, around a person's labels and the time that is not surgery."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch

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
from alf_surg.model.exclusion import excluded_time, is_excluded, without
from alf_surg.model.stream import Stream

if TYPE_CHECKING:
    from alf_surg.model.modeling import AlfSurgForPhaseRecognition

EXPLAINING_CHUNKS = 16
"""How many chunks, evenly spread, speak for a long segment."""


@on_one_core()
def decode(
    model: "AlfSurgForPhaseRecognition",
    frames: Embeddings,
    scores: Floats,
    labels: Timeline | None = None,
    *,
    online: bool = False,
    find_restart: bool = False,
) -> tuple[Timeline, Draws | None]:
    """Time is cut at every frame and at every edge of a label or an exclusion, and each piece gets one phase."""
    config, labels, light = model.config, labels or Timeline("", ()), replace(frames, patches=None)
    phases = config.phases
    if online:
        streamed, found = Stream(model).run(scores, light)
        light = replace(light, excluded=found)
    excluded = excluded_time(light, labels, config.ignored_exclusions)
    cuts = np.append(bounds(labels), bounds(excluded))
    times = np.union1d(np.append(0.0, frames.times[1:]), cuts[cuts < frames.duration - 1e-6])
    rows, kept = on_screen(frames.times, times), ~is_excluded(times, excluded)
    edges, fixed = np.append(times, frames.duration), labels.indices_at(times, phases)
    result = Timeline(labels.video, (), phases, online=online, unfamiliar=True, excluded=excluded)
    if not kept.any():
        return result, None

    if online:
        posterior = streamed._replace(probabilities=streamed.probabilities[rows[kept]])
    else:
        pieces = without(replace(light.take(rows), times=times), excluded)
        taught = corrected(
            scores[rows[kept]], pieces, fixed[kept], min(config.label_reach_seconds, pieces.duration / 2)
        )
        posterior = model.decoder(taught, pieces, fixed[kept])
        if find_restart and (piece := model.decoder.restart(taught, pieces)) is not None:
            result = replace(result, restart=float(times[kept][piece]))
    # An excluded piece takes the probabilities of the last one before it, and keeps them if it is a brief interruption.
    before = np.maximum(np.cumsum(kept) - 1, 0)
    believed = np.asarray(posterior.probabilities)[before]
    probabilities = np.where(fixed[:, None] == UNLABELED, believed, np.eye(len(phases))[fixed])
    choice, confidence = probabilities.argmax(1), probabilities.max(1)
    longest = min(config.interruption_seconds, float(np.diff(edges) @ kept) / 10)
    choice[_in_no_phase(choice, edges, excluded, longest)] = UNLABELED

    personal = Timeline("", tuple(row for row in labels if not is_moment(row)))
    is_personal = personal.indices_at(times, phases) != UNLABELED
    doubted = np.where(confidence < config.doubtful_below, choice, UNLABELED)
    sampled = (choice != UNLABELED) & np.append(True, np.diff(rows) > 0)

    def segments(groups: Indices) -> Iterator[Segment]:
        sure = np.append(0, np.cumsum(np.diff(edges) * confidence))
        for first, past in (run for run in runs(groups) if groups[run[0]] >= 0):
            start, end = edges[[first, past]].tolist()
            mean = None if is_personal[first] else round(float(sure[past] - sure[first]) / max(end - start, 1e-9), 3)
            yield Segment(start, end, phases[choice[first]], mean)

    counted = np.flatnonzero(choice != UNLABELED)
    paths = shared_draws(believed[counted]) if posterior.paths is None else posterior.paths[:, before[counted]]
    held = np.where(fixed[counted] == UNLABELED, paths, fixed[counted].astype(np.int16))
    draws = Draws(times[counted], np.diff(edges)[counted], fixed[counted], choice[counted], held, len(phases))
    timeline = replace(
        result,
        segments=tuple(segments(2 * choice + is_personal)),
        detail=tuple(segments(np.where(choice == UNLABELED, UNLABELED, np.arange(len(choice))))),
        doubtful=tuple(segments(doubted)),
        unfamiliar=posterior.unfamiliar,
        times=frames.times[rows[sampled]],
        probabilities=probabilities[sampled],
        sampled_durations=(draws._replace(paths=slipped(draws, posterior.slip)) if posterior.slip else draws).durations,
    )
    return timeline, draws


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


def _in_no_phase(choice: Indices, edges: Floats, excluded: Sequence[Exclusion], longest: float) -> Flags:
    """All excluded time, but for interruptions that nobody labelled, and that are too brief to hide a boundary."""
    outside = is_excluded(edges[:-1], excluded)
    for first, past in runs(outside):
        at_an_end = first == 0 or past == len(choice)
        share = 1 / 10 if at_an_end else 1 if choice[first - 1] == choice[past] else 1 / 3
        outside[first:past] &= edges[past] - edges[first] > share * longest
    return outside | is_excluded(edges[:-1], [stretch for stretch in excluded if stretch.reason == NOT_SURGERY])
