"""Filling the cache ahead of time."""

from typing import NamedTuple

from alf_surg.backbones.load import BackboneSource
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import sample_times
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.sharing import my_share, process_place
from alf_surg.video.find import Videos, find_recordings
from alf_surg.video.frames import VideoError, check_fps


class Embedded(NamedTuple):
    frames: dict[str, int]
    """How many times of each recording are now in the cache, for this process's share."""
    failures: list[AlfSurgError]


def embed(
    videos: Videos,
    *,
    backbone: BackboneSource | Embedder = DEFAULT_BACKBONE,
    fps: float = 1.0,
    precision: str = "auto",
    pooled: bool = False,
    progress: Progress = silent,
) -> Embedded:
    """Embed recordings, so that later commands find them in the cache. One bad file does not stop the others.

    The features are those that `fit` takes by default or, if `pooled`, those of the paper's method.
    """
    check_fps(fps)
    done = Embedded({}, [])
    recordings = my_share(find_recordings(videos, on_error=done.failures.append))
    if process_place()[0] > 0:
        done.failures.clear()  # the first process names them
    if not recordings:
        return done
    embedder = backbone if isinstance(backbone, Embedder) else Embedder(backbone, precision=precision)
    embedder = embedder.using(embedder.backbone.pooled_features if pooled else embedder.backbone.patch_features)
    total, seconds = sum(recording.duration for recording in recordings), 0.0
    for recording in recordings:
        progress("All recordings", seconds, total)
        try:
            done.frames[recording.name] = len(
                embedder.embed(recording, sample_times(recording.duration, fps), progress)
            )
        except VideoError as error:
            done.failures.append(error)
        seconds += recording.duration
    progress("All recordings", total, total)
    return done
