"""Corpora as `datasets`: one row a labelled second, with the phase as a `ClassLabel`."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from datasets import ClassLabel, Dataset, DatasetDict, Features, NamedSplit, Value
from numpy.typing import NDArray

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import UNLABELED
from alf_surg.corpora.corpus import Corpus
from alf_surg.corpora.load import load_corpus
from alf_surg.corpora.site import load_site
from alf_surg.video.find import find_recording, find_recordings
from alf_surg.video.stills import Stills, frames_recording

Folder = str | os.PathLike[str]


def load_cholec80(root: Folder, **options: Any) -> DatasetDict:
    """Cholec80, split `40/8/32` (the default), `40/40` or `32/8/40`. The options are those of `load_corpus`."""
    return as_datasets(load_corpus("cholec80", root, **options))


def load_bern_bypass70(root: Folder, **options: Any) -> DatasetDict:
    """MultiBypass140's Bern half, split `fold0` (the default) to `fold4`. The options are those of `load_corpus`."""
    return as_datasets(load_corpus("bernbypass70", root, **options))


def load_stras_bypass70(root: Folder, **options: Any) -> DatasetDict:
    """MultiBypass140's Strasbourg half, otherwise as `load_bern_bypass70`."""
    return as_datasets(load_corpus("strasbypass70", root, **options))


def load_autolaparo(root: Folder, **options: Any) -> DatasetDict:
    """AutoLaparo, split 10/4/7. The options are those of `load_corpus`."""
    return as_datasets(load_corpus("autolaparo", root, **options))


def load_site_folder(root: Folder, **options: Any) -> DatasetDict:
    """A site's own recordings and labels. The options are those of `load_site`."""
    return as_datasets(load_site(root, **options))


def as_datasets(corpus: Corpus) -> DatasetDict:
    """Rows hold `video`, `second`, `phase`, and the `path` of the video or picture that shows it. All is in memory."""
    phase = ClassLabel(names=list(corpus.procedure.names))
    features = Features(video=Value("string"), second=Value("int32"), phase=phase, path=Value("string"))
    datasets = DatasetDict()
    for split, names in corpus.splits.items():
        columns: dict[str, list[Any]] = {column: [] for column in features}
        for name in names:
            timeline = corpus.timelines[name]
            phases = timeline.indices_at(np.arange(int(timeline.end + 1e-6)), corpus.procedure.names)
            seconds = np.flatnonzero(phases != UNLABELED)
            columns["video"] += [name] * len(seconds)
            columns["second"] += seconds.tolist()
            columns["phase"] += phases[seconds].tolist()
            columns["path"] += _paths(corpus.recordings.get(name), seconds)
        datasets[split] = Dataset.from_dict(columns, features, split=NamedSplit(split))
    return datasets


def recordings_of(split: Dataset) -> list[Recording]:
    """The recordings that a split's rows point to, under the names that its rows give them."""
    files: dict[str, dict[int, Path]] = defaultdict(dict)
    rows = split.to_dict()
    for video, second, path in zip(rows["video"], rows["second"], rows["path"], strict=True):
        if path is None:
            raise AlfSurgError(f"{video}: the split was loaded without its videos, so they must be given beside it.")
        files[video][second] = Path(path)
    recordings = []
    found: dict[Path, Recording] = {}
    for video, own in files.items():
        path = next(iter(own.values()))
        if path.suffix.lower() in (".jpg", ".jpeg", ".png"):
            frames = {second: file.name for second, file in own.items()}
            recordings.append(frames_recording(path.parent, 1, frames=frames, first=0, name=video))
            continue
        if path not in found:  # its folder has the other parts of a split recording
            beside = find_recordings(path.parent, on_error=lambda _: None)
            found |= {part.path: recording for recording in beside for part in recording.parts}
        recordings.append(replace(found.get(path) or find_recording(path), name=video))
    return recordings


def _paths(recording: Recording | None, seconds: NDArray[np.int64]) -> list[str | None]:
    """The file that is on screen at each second."""
    if recording is None:
        return [None] * len(seconds)
    starts, files, offset = [], [], 0.0
    for part in recording.parts:
        if isinstance(part, Stills):
            starts += [offset + start for start in part.starts]
            files += [f"{part.path}{os.sep}{file}" for file in part.files]
        else:
            starts.append(offset)
            files.append(str(part.path))
        offset += part.duration
    return [files[index] for index in (np.searchsorted(starts, seconds + 1e-6) - 1).clip(min=0)]
