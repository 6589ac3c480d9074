"""What to label next."""

import os

from alf_surg.api.adapter import AnyBackbone, as_embedder
from alf_surg.api.teaching import Labels, Lesson, embed_lesson, read_lesson
from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.embedding.threads import on_one_core
from alf_surg.inference.suggest import Stretch, most_distinct, most_telling
from alf_surg.labels.options import LabelOptions
from alf_surg.models.alf_surg.configuration import AlfSurgConfig
from alf_surg.training.site import to_examples
from alf_surg.video.find import Videos, find_recordings
from alf_surg.video.frames import check_fps
from alf_surg.workflow.lessons import Lessons
from alf_surg.workflow.spread import first_guess, spread


def suggest(
    videos: Videos,
    labels: Labels | None = None,
    *,
    procedure: Procedure | str | os.PathLike[str] | None = None,
    backbone: AnyBackbone = DEFAULT_BACKBONE,
    count: int = 14,
    seconds: float | None = None,
    fps: float = 1.0,
    label_options: LabelOptions | None = None,
    progress: Progress = silent,
) -> list[Timeline]:
    """`count` unlabelled stretches of about `seconds` each (by default one shot), as timelines.

    Each has the phase that the labels so far suggest, with a confidence. Until two phases have a label, the
    stretches are a spread of distinct ones, and their phase is empty.
    """
    check_fps(fps)
    if count < 1 or not (seconds is None or 0 < seconds < float("inf")):
        raise AlfSurgError("--count and --seconds must be above 0.")
    given = None if procedure is None else Procedure.load(procedure)
    if labels is None:
        recordings = find_recordings(videos)
        lesson = Lesson(recordings, [Timeline(one.name, ()) for one in recordings], Procedure.from_names(["none"]))
    else:
        lesson = read_lesson(videos, labels, given, label_options)
    taught = lesson.procedure.keep(lesson.shown or lesson.procedure.names)
    config = AlfSurgConfig(procedure=taught.to_dict(), fps=float(fps))
    operations = embed_lesson(lesson, as_embedder(backbone), config, shot_limit=1, dense=False, progress=progress)
    examples = [example for example in to_examples(operations, taught.names)[0] if example.usable.any()]
    if not examples:
        raise AlfSurgError("The recordings show nothing but blank frames.")
    length = seconds or config.chunk_frames / fps

    if len(lesson.shown) < 2:
        beliefs, stretches = None, most_distinct(examples, count, length)
    else:
        with on_one_core():
            lessons = Lessons.gather(examples, len(taught.phases))
            examples, (_, beliefs) = lessons.examples, spread(lessons, first_guess(lessons, taught), progress)
        stretches = most_telling(examples, beliefs, count, length)
        if missing := [name for name in lesson.procedure.names if name not in lesson.shown]:
            warn(f"Also find one stretch each of: {', '.join(missing)}. A phase with no example cannot be suggested.")
    if len(stretches) < count:
        warn(f"Only {len(stretches)} stretches are left to suggest.")

    durations = {recording.name: recording.duration for recording in lesson.recordings}

    def row(stretch: Stretch) -> Segment:
        example, cells = examples[stretch.example], stretch.cells
        start, end = cells.start * example.seconds, min(cells.stop * example.seconds, durations[example.timeline.video])
        if beliefs is None:
            return Segment(start, end, "")
        belief = beliefs[stretch.example][cells].mean(0)
        return Segment(start, end, taught.names[belief.argmax()], round(float(belief.max()), 3))

    rows: dict[str, list[Segment]] = {}
    for stretch in sorted(stretches, key=lambda one: (examples[one.example].timeline.video, one.cells.start)):
        rows.setdefault(examples[stretch.example].timeline.video, []).append(row(stretch))
    return [Timeline(video, tuple(segments)) for video, segments in rows.items()]
