"""Two methods that never look at a picture. What they score, a method gets for free."""

import numpy as np
import torch

from alf_surg.core.recording import Recording
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.evaluation.task import Predictor, Task


def commonest_phase(task: Task) -> Predictor:
    commonest = np.bincount([frame.phase for frame in task.frames(task.labels)]).argmax()
    return lambda recording: np.full(len(task.times(recording)), commonest)


def order_and_clock(task: Task) -> Predictor:
    """The whole-operation decoder with no evidence: the procedure's order, and where in their recordings shots lie."""
    from alf_surg.workflow import control

    def unseen(recording: Recording) -> Embeddings:
        times = task.times(recording)
        return Embeddings(times, torch.zeros(len(times), 1), np.zeros(len(times), bool), recording.duration)

    operations = task.operations(unseen, unlabelled=False)
    return lambda recording: control.order_and_clock(task.procedure, operations, unseen(recording))
