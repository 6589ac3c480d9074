"""Zero-shot: the phase whose text lies nearest."""

from alf_surg.evaluation.baselines.heads import frame_by_frame
from alf_surg.evaluation.task import Predictor, Task


def zero_shot(task: Task) -> Predictor:
    texts = task.texts()
    return frame_by_frame(lambda features: features @ texts.T, task)
