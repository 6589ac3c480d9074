"""A site's own folder as a corpus."""

import os
from collections import defaultdict
from pathlib import Path

from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.corpora.corpus import SPLITS, Corpus
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import read_labels
from alf_surg.video.find import find_recordings

_FOLDERS = {"val": "validation", "valid": "validation", "validation": "validation", "test": "test"}


def load_site(
    root: str | os.PathLike[str],
    *,
    labels: str | os.PathLike[str] | None = None,
    procedure: str | os.PathLike[str] | Procedure | None = None,
    label_options: LabelOptions | None = None,
) -> Corpus:
    """The labelled recordings under `root`. Those in a folder `test` or `validation` are held out; the rest train.

    `labels` is any label source, and by default the label files under `root`.
    """
    found = find_recordings(root)
    known = Procedure.load(procedure) if procedure else None
    timelines = read_labels(labels or root, found, known, label_options)
    recordings = {recording.name: recording for recording in found if recording.name in timelines}
    splits = defaultdict(list)
    for name, recording in recordings.items():
        splits[_split_of(recording, Path(root))].append(name)
    return Corpus(
        name="site",
        split="folders",
        procedure=known or Procedure.from_names(each.phase for timeline in timelines.values() for each in timeline),
        splits={split: tuple(splits[split]) for split in SPLITS if split in splits},
        timelines=timelines,
        recordings=recordings,
    )


def _split_of(recording: Recording, root: Path) -> str:
    steps = Path(os.path.relpath(recording.parts[0].path, root)).parts
    return next((_FOLDERS[step.lower()] for step in steps if step.lower() in _FOLDERS), "train")
