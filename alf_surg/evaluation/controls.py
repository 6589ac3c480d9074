"""Two methods that never look at a picture. What they score, a method gets for free."""

import numpy as np

from alf_surg.corpora.shots import as_timelines
from alf_surg.evaluation.task import Predictor, Task
from alf_surg.workflow import control


def commonest_phase(task: Task) -> Predictor:
    commonest = np.bincount([frame.phase for frame in task.frames(task.labels)]).argmax()
    return lambda recording: np.full(len(task.times(recording)), commonest)


def order_and_clock(task: Task) -> Predictor:
    """The whole-operation decoder with no evidence: the procedure's order, and where in their recordings shots lie."""
    labelled = [(labels, task.recordings[name].duration) for name, labels in as_timelines(task.labels).items()]
    return lambda recording: control.order_and_clock(
        task.procedure, labelled, task.times(recording), recording.duration
    )
