"""`score`: predictions from any tool against labels."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import BUILT_IN, MAX_PHASES, Procedure, name_key
from alf_surg.core.recording import UNNAMED, Recording
from alf_surg.core.timeline import Timeline
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import Labels, read_labels
from alf_surg.labels.rows import NoRateError, listed
from alf_surg.labels.video_names import match_videos
from alf_surg.metrics.alignment import align
from alf_surg.metrics.frames import Absent
from alf_surg.metrics.relaxed import Relaxed, relaxed_scores
from alf_surg.metrics.scores import Scores, score_videos

MAX_FPS = 120
ANY_RATE = 25
"""Stands in for a rate that cancels out."""

Pairs = dict[str, tuple[Timeline, Timeline]]


def score(
    results: Labels,
    labels: Labels,
    *,
    procedure: str | os.PathLike[str] | Procedure | None = None,
    absent: str = Absent.SEEN,
    fps: float | None = None,
    label_options: LabelOptions | None = None,
) -> Scores:
    """Score every video that has both a result and labels. Each side is anything that `read_labels` takes.

    Unlabelled time is not scored, and labelled time with no prediction is wrong. Time counts exactly, unless `fps`
    asks for frames.
    """
    if absent not in list(Absent):
        raise AlfSurgError(f"absent is {absent!r}, but must be one of {', '.join(Absent)}.")
    if fps is not None and not 0 < fps <= MAX_FPS:
        raise AlfSurgError(f"--fps is {fps}, but must be above 0 and at most {MAX_FPS}.")
    known = Procedure.load(procedure) if procedure else None
    options, in_frames = label_options or LabelOptions(), False
    try:
        predicted, true = _read(results, known, options), _read(labels, known, options)
    except NoRateError:
        if fps or not (_lacks_rate(results, known, options) and _lacks_rate(labels, known, options)):
            raise
        # If both count the same frames, the rate cancels out. Each video then ends at about the same number in both.
        predicted, true = (_read(source, known, replace(options, rate=ANY_RATE)) for source in (results, labels))
        if not all(math.isclose(predicted[name].end, true[name].end, rel_tol=0.05) for name in predicted.keys() & true):
            raise
        in_frames = True
    pairs = _pair(predicted, true, _title(results, "The results"), _title(labels, "the labels"))
    spelling, phases = _phases(_names(true.values()), _names(predicted.values()), known)
    pairs = {name: (_respell(truth, spelling), _respell(result, spelling)) for name, (truth, result) in pairs.items()}
    _note_unshared_phases(pairs, known)
    scores = _score(pairs, phases, Absent(absent), fps)
    return _in_frames(scores) if in_frames else scores


def _score(pairs: Pairs, phases: list[str], absent: Absent, fps: float | None) -> Scores:
    scores = score_videos({name: align(*pair, phases, fps) for name, pair in pairs.items()}, phases, absent)
    seconds, unpredicted = sum(map(sum, scores.confusion)), sum(row[-1] for row in scores.confusion)
    if not seconds:
        raise AlfSurgError("The labelled stretches are so short that no scored frame lies in any.")
    if unpredicted / seconds >= 0.0005:
        warn(f"{unpredicted / seconds:.1%} of the labelled time has no prediction, and counts as wrong.")
    time = f"frames at {fps:g} a second" if fps else "exact time"
    return replace(scores, rule=f"{scores.rule}; {time}", relaxed=_relaxed(pairs, phases))


def _lacks_rate(source: Labels, procedure: Procedure | None, options: LabelOptions) -> bool:
    try:
        _read(source, procedure, options)
    except NoRateError:
        return True
    return False


def _in_frames(scores: Scores) -> Scores:
    """Without what would depend on the rate."""
    warn("Both sides count frames and give no frame rate. Scores in seconds, and relaxed ones, need --rate.")
    return replace(
        scores,
        rule=f"{scores.rule}, in frames",
        segments=replace(scores.segments, boundary_error=math.nan),
        phases={name: replace(phase, duration_error=math.nan) for name, phase in scores.phases.items()},
        confusion=[[round(ANY_RATE * seconds) for seconds in row] for row in scores.confusion],
        relaxed=None,
    )


def _read(source: Labels, procedure: Procedure | None, options: LabelOptions | None) -> Mapping[str, Timeline]:
    if isinstance(source, str | os.PathLike) or hasattr(source, "columns") or hasattr(source, "column_names"):
        return read_labels(source, None, procedure, options)
    if isinstance(source, Mapping):
        return source
    return {timeline.video: timeline for timeline in ([source] if isinstance(source, Timeline) else source)}


def _title(source: Labels, otherwise: str) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else otherwise


def _pair(predicted: Mapping[str, Timeline], true: Mapping[str, Timeline], results: str, labels: str) -> Pairs:
    """`(truth, prediction)` by the result's name."""
    labeled = [name for name, timeline in true.items() if timeline.segments]
    matched = match_videos(labeled, [Recording(name, (), "") for name in predicted])
    truths = {target.name: true[name] for name, target in matched.items()}
    if len(labeled) == 1 and list(predicted) in ([UNNAMED], [""]):
        truths = dict.fromkeys(predicted, true[labeled[0]])
    if not truths:
        raise AlfSurgError(
            f"{results}: no video in common with {labels}. "
            f"The results name {listed(map(repr, predicted))}; the labels name {listed(map(repr, labeled))}."
        )
    if len(truths) < len(matched):
        raise AlfSurgError(f"{labels}: names one video in two ways, among {listed(map(repr, matched))}. Keep to one.")
    if unlabeled := [name for name in predicted if name not in truths]:
        warn(f"{labels}: no labels for {listed(unlabeled)}, so not scored.")
    if guessed := [name for name, truth in truths.items() if any(row.confidence is not None for row in truth)]:
        warn(f"{labels}: rows of {listed(guessed)} have a confidence, so they may be a model's guesses and not truth.")
    return {name: (truths[name], result) for name, result in predicted.items() if name in truths}


def _names(timelines: Iterable[Timeline]) -> list[str]:
    return list(dict.fromkeys(name for each in timelines for name in (*each.phases, *each.durations())))


def _phases(true: list[str], predicted: list[str], given: Procedure | None) -> tuple[dict[str, str], list[str]]:
    """One spelling for each name, and the phases in order. A built-in procedure that fits lends its aliases."""
    procedure = given or next(
        (each for each in map(Procedure.load, BUILT_IN.values()) if _fits(each, true, predicted)), None
    )
    first: dict[str, str] = {}
    spelling = {
        name: (procedure and procedure.find(name)) or first.setdefault(name_key(name), name)
        for name in (*true, *predicted)
    }
    ordered = [name for name in (procedure.names if procedure else ()) if given or name in spelling.values()]
    phases = list(dict.fromkeys([*ordered, *spelling.values()]))
    if len(phases) > MAX_PHASES:
        raise AlfSurgError(f"The results and labels name {len(phases)} phases, more than the {MAX_PHASES} allowed.")
    return spelling, phases


def _fits(procedure: Procedure, true: list[str], predicted: list[str]) -> bool:
    """Whether it knows every predicted phase, and would merge no two phases that either side tells apart."""
    keeps_apart = (
        len({procedure.find(name) or name_key(name) for name in names}) == len(set(map(name_key, names)))
        for names in (true, predicted)
    )
    return all(map(procedure.find, predicted)) and all(keeps_apart)


def _respell(timeline: Timeline, spelling: Mapping[str, str]) -> Timeline:
    return Timeline(timeline.video, tuple(replace(row, phase=spelling[row.phase]) for row in timeline))


def _note_unshared_phases(pairs: Pairs, procedure: Procedure | None) -> None:
    true, predicted = (set(_names(side)) for side in zip(*pairs.values(), strict=True))
    if not procedure and true - predicted and predicted - true:
        warn(
            f"Only the labels have {listed(map(repr, sorted(true - predicted)))}, and only the results "
            f"{listed(map(repr, sorted(predicted - true)))}. If some mean the same, give a --procedure with aliases."
        )


def _relaxed(pairs: Pairs, phases: list[str]) -> dict[str, Relaxed] | None:
    cholec80 = Procedure.load(BUILT_IN["cholecystectomy"]).names
    if not set(phases) <= set(cholec80):
        return None
    frames = [align(*pair, cholec80, fps=1)[:2] for pair in pairs.values()]
    return {"intended": relaxed_scores(frames, matlab=False), "matlab": relaxed_scores(frames, matlab=True)}
