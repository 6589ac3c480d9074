"""The whole job, on synthetic operations."""

import os
from pathlib import Path
from typing import NamedTuple

from alf_surg.api.adapter import AnyBackbone, as_embedder
from alf_surg.api.fit import fit
from alf_surg.api.recognize import recognize
from alf_surg.api.score import score
from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import Timeline
from alf_surg.labels.read import read_labels
from alf_surg.report.figures import draw_timelines
from alf_surg.video.sample import render_sample

MARK = ".alf-surg-demo"
"""Tells a folder that the demo made, and may write to again."""
WRITES = ("sample", "adapter", "results", "timeline.png")


class Demo(NamedTuple):
    timeline: Timeline
    accuracy: float
    f1: float
    picture: Path
    report: Path


def demo(
    out: str | os.PathLike[str] = "demo", *, backbone: AnyBackbone = DEFAULT_BACKBONE, progress: Progress = silent
) -> Demo:
    """Render four synthetic operations, fit on a few stretches of three, and predict the fourth."""
    videos, adapter, results, picture = paths = [Path(out, name) for name in WRITES]
    if not Path(out, MARK).exists() and (taken := [path for path in paths if path.exists()]):
        raise AlfSurgError(f"{taken[0]}: exists, and the demo would replace it. Choose another --out.")
    embedder = as_embedder(backbone)
    write_text(Path(out, MARK), "")
    progress("Rendering synthetic operations", 0, 1)
    sample = render_sample(videos)
    progress("Rendering synthetic operations", 1, 1)

    model = fit(sample.videos, sample.labels, procedure=sample.procedure, backbone=embedder, progress=progress)
    model.save_pretrained(adapter)
    timeline = recognize(model, sample.unseen, out=results, backbone=embedder, progress=progress)
    truth = read_labels(sample.truth)[timeline.video]
    draw_timelines({"Truth": truth, "Predicted": timeline}, picture)
    scores = score(timeline, truth)
    return Demo(timeline, scores.accuracy, scores.f1, picture, results / f"{timeline.video}.html")
