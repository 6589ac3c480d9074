"""Every score of a set of videos, in one record that names its rule."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from alf_surg.metrics.alignment import Alignment
from alf_surg.metrics.frames import Absent, Floats, confusion, counted, mean_defined, phase_scores, share_right
from alf_surg.metrics.relaxed import Relaxed
from alf_surg.metrics.segments import Matches, boundary_errors, edit_score, match_segments, segments_of
from alf_surg.metrics.spread import Spread, spread

FORMAT_VERSION = 1
OVERLAPS = (10, 25, 50)


@dataclass(frozen=True)
class Overall:
    """One confusion matrix's accuracy and macro averages."""

    accuracy: float
    precision: float
    recall: float
    f1: float
    jaccard: float


@dataclass(frozen=True)
class OnePhase:
    """A phase's means over the videos in which the rule counts it."""

    precision: float
    recall: float
    f1: float
    jaccard: float
    duration_error: float
    """Seconds between its true and predicted totals."""


@dataclass(frozen=True)
class Segmental:
    edit: float
    """The mean over videos."""
    f1_at: dict[int, float]
    """By the overlap in percent that a segment needs, with the counts of all videos pooled."""
    true_segments: int
    predicted_segments: int
    boundary_error: float
    """Mean seconds from a true change of phase to the nearest predicted start of the new phase."""
    boundaries_missed: int
    """True changes into a phase that is never predicted in that video. They have no error to average."""


@dataclass(frozen=True)
class Scores(Overall):
    """Percentages, unless a field says seconds. The five of `Overall` are means over videos."""

    rule: str
    over_videos: dict[str, Spread]
    f1_by_rule: dict[str, float]
    pooled: Overall
    segments: Segmental
    phases: dict[str, OnePhase]
    videos: dict[str, Overall]
    confusion: list[list[float]]
    """Seconds by true phase (rows) and predicted phase; the last column is time with no prediction."""
    relaxed: dict[str, Relaxed] | None = None
    """`intended` and `matlab`, if the phases are Cholec80's."""

    def to_json(self) -> str:
        return to_json({"format_version": FORMAT_VERSION, **asdict(self)})


def score_videos(videos: Mapping[str, Alignment], phases: Sequence[str], absent: Absent = Absent.SEEN) -> Scores:
    """Score each video alone, then take the mean; the other conventions stand beside it."""
    counts = [confusion(video.truth, video.prediction, len(phases), video.seconds) for video in videos.values()]
    each = [overall(matrix, absent) for matrix in counts]
    pooled = np.sum(counts, axis=0)
    over_videos = {name: spread([getattr(video, name) for video in each]) for name in asdict(each[0])}
    return Scores(
        **asdict(Overall(*(values.mean for values in over_videos.values()))),
        rule=describe_rule(absent),
        over_videos=over_videos,
        f1_by_rule={rule.value: mean_defined([overall(matrix, rule).f1 for matrix in counts]) for rule in Absent},
        pooled=overall(pooled, absent),
        segments=_segmental(videos.values()),
        phases=dict(zip(phases, _by_phase(counts, absent), strict=True)),
        videos=dict(zip(videos, each, strict=True)),
        confusion=pooled.tolist(),
    )


def describe_rule(absent: Absent = Absent.SEEN) -> str:
    return f"each video scored alone, then the mean; macro F1 over {absent.meaning}; strict boundaries"


def overall(counts: Floats, absent: Absent = Absent.SEEN) -> Overall:
    macros = (mean_defined(counted(values, counts, absent)) for values in phase_scores(counts))
    return Overall(share_right(counts), *macros)


def to_json(fields: Any) -> str:
    """Strict JSON, which has `null` where Python would write NaN."""
    return json.dumps(json.loads(json.dumps(fields), parse_constant=lambda _: None), indent=2, ensure_ascii=False)


def _by_phase(counts: Sequence[Floats], absent: Absent) -> list[OnePhase]:
    by_video = []
    for matrix in counts:
        scores = phase_scores(matrix)
        duration_error = np.where(np.isnan(scores.f1), np.nan, abs(matrix.sum(axis=1) - matrix.sum(axis=0)[:-1]))
        by_video.append([counted(values, matrix, absent) for values in (*scores, duration_error)])
    return [OnePhase(*means) for means in np.apply_along_axis(mean_defined, 0, np.array(by_video)).T.tolist()]


def _segmental(videos: Iterable[Alignment]) -> Segmental:
    edits, matches, errors = [], [], []
    for video in videos:
        truth, prediction, seconds = video.labeled()
        true, predicted = segments_of(truth, seconds), segments_of(prediction, seconds)
        edits.append(edit_score(truth, prediction))
        matches.append([match_segments(true, predicted, overlap / 100) for overlap in OVERLAPS])
        errors.append(
            boundary_errors(segments_of(video.truth, video.seconds), segments_of(video.prediction, video.seconds))
        )
    totals = [Matches(*counts) for counts in np.sum(matches, axis=0).tolist()]
    return Segmental(
        edit=mean_defined(edits),
        f1_at={overlap: total.f1 for overlap, total in zip(OVERLAPS, totals, strict=True)},
        true_segments=totals[0].true,
        predicted_segments=totals[0].predicted,
        boundary_error=mean_defined(np.concatenate(errors)),
        boundaries_missed=int(np.isnan(np.concatenate(errors)).sum()),
    )
