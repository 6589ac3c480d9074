"""Two methods that never look at a picture. What they score, a method gets for free."""

import numpy as np

from alf_surg.core.arrays import Indices
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import sample_times
from alf_surg.corpora.shots import as_timelines
from alf_surg.evaluation.task import Predictor, Task
from alf_surg.workflow.cells import Cells
from alf_surg.workflow.hmm import HMM, forward_backward
from alf_surg.workflow.order import phase_order
from alf_surg.workflow.settings import HMMSettings

CLOCK_SPREAD = 0.2
"""How far a phase may lie from where its labels lay, as a share of the recording."""
CLOCK_WEIGHT = 50.0
"""How many independent looks at the clock a recording is worth."""


def commonest_phase(task: Task) -> Predictor:
    commonest = np.bincount([frame.phase for frame in task.frames(task.labels)]).argmax()
    return lambda recording: np.full(len(task.times(recording)), commonest)


def order_and_clock(task: Task) -> Predictor:
    """The whole-operation decoder with no evidence: the procedure's order, and where in their recordings shots lie."""
    places: dict[str, list[float]] = {name: [] for name in task.procedure.names}
    for shot in task.labels:
        seconds = shot.start + sample_times(shot.end - shot.start, 1)
        places[shot.phase].extend(seconds / task.recordings[shot.video].duration)
    usual, settings = np.array([np.mean(seen or [0.5]) for seen in places.values()]), HMMSettings()
    order = phase_order(task.procedure, as_timelines(task.labels).values())

    def predict(recording: Recording) -> Indices:
        cells = Cells.over(task.times(recording), recording.duration, settings)
        clock = (np.arange(cells.size) + 0.5) / cells.size
        emissions = -np.square((clock[:, None] - usual) / CLOCK_SPREAD) / 2 * CLOCK_WEIGHT / cells.size
        hmm = HMM(order, np.full(len(usual), recording.duration / len(usual)), settings.whole_cut)
        return forward_backward(emissions[:, None], hmm, cells.seconds)[0][cells.of_frame, 0].argmax(1)

    return predict
