"""`alf-surg labels`: any label file as timelines."""

import os
from collections.abc import Iterable

from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import Timeline
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import Labels, read_labels


def labels(
    source: Labels,
    videos: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
    *,
    procedure: str | os.PathLike[str] | Procedure | None = None,
    label_options: LabelOptions | None = None,
) -> dict[str, Timeline]:
    """Read labels exactly as `fit` would. The videos give frame rates and lengths; the procedure, spellings."""
    recordings = None
    if videos:
        from alf_surg.video.find import find_recordings  # the decoder is slow to import

        recordings = find_recordings(videos)
    return read_labels(source, recordings, Procedure.load(procedure) if procedure else None, label_options)
