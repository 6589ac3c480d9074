"""Find shared adapters, and see which does best on your own recordings."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from alf_surg.api.adapter import load_adapter
from alf_surg.api.recognize import recognize
from alf_surg.api.score import score
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import BackbonePin
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.embedding.embedder import Embedder
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import read_labels
from alf_surg.video.find import Videos, find_recordings
from alf_surg.video.frames import VideoError


class Ranked(NamedTuple):
    """One adapter's scores on the user's labels, in percent, or why it has none."""

    adapter: str
    f1: float | None = None
    accuracy: float | None = None
    note: str = ""


def rank_adapters(
    adapters: Iterable[str | os.PathLike[str]],
    videos: Videos,
    labels: str | os.PathLike[str],
    *,
    label_options: LabelOptions | None = None,
    progress: Progress = silent,
) -> list[Ranked]:
    """Run each adapter on the labelled recordings, and sort by F1. One that cannot be run comes last, with the cause.

    All are scored on the same time: a labelled phase that an adapter lacks counts against it.
    """
    recordings = find_recordings(videos)
    truth = _by_a_person(read_labels(labels, recordings, None, label_options))
    if not truth:
        raise AlfSurgError(f"{labels}: every row has a confidence, so none is known to be a person's label.")
    labeled = [recording for recording in recordings if recording.name in truth]
    embedder = lru_cache(maxsize=1)(Embedder)
    ranking = []
    for adapter in dict.fromkeys(map(str, adapters)):
        try:
            ranking.append(_try_out(adapter, embedder, labeled, truth, progress))
        except VideoError:
            raise
        except AlfSurgError as error:
            ranking.append(Ranked(adapter, note=str(error).removeprefix(f"{adapter}: ")))
    return sorted(ranking, key=lambda ranked: (ranked.f1 is None, -(ranked.f1 or 0), -(ranked.accuracy or 0)))


def _try_out(
    adapter: str,
    embedder: Callable[[BackbonePin], Embedder],
    recordings: Sequence[Recording],
    truth: Mapping[str, Timeline],
    progress: Progress,
) -> Ranked:
    model = load_adapter(adapter)
    procedure = model.config.get_procedure()
    ours = dict.fromkeys(row.phase for timeline in truth.values() for row in timeline)
    in_our_words = {theirs: name for name in ours if (theirs := procedure.find(name))}
    if not in_our_words:
        raise AlfSurgError("It knows none of the labelled phases.")
    backbone = embedder(model.config.pin)
    results = [recognize(model, recording, backbone=backbone, progress=progress) for recording in recordings]
    results = [_renamed(result, in_our_words) for result in results]
    phases = Procedure.from_names([*ours, *(row.phase for result in results for row in result)])
    scores = score(results, truth, procedure=phases)
    return Ranked(adapter, scores.f1, scores.accuracy, _shortfall(procedure, list(ours)))


def _shortfall(procedure: Procedure, ours: Sequence[str]) -> str:
    """Which of our phases an adapter lacks, and which it takes for one."""
    by_theirs: dict[str | None, list[str]] = {}
    for name in ours:
        by_theirs.setdefault(procedure.find(name), []).append(name)
    notes = [f"Lacks {', '.join(by_theirs.pop(None))}."] if None in by_theirs else []
    return " ".join(notes + [f"Merges {' and '.join(names)}." for names in by_theirs.values() if len(names) > 1])


def _by_a_person(labels: Mapping[str, Timeline]) -> dict[str, Timeline]:
    kept = {name: tuple(row for row in timeline if row.confidence is None) for name, timeline in labels.items()}
    return {name: Timeline(name, rows) for name, rows in kept.items() if rows}


def _renamed(result: Timeline, names: Mapping[str, str]) -> Timeline:
    return Timeline(result.video, tuple(replace(row, phase=names.get(row.phase, row.phase)) for row in result))
