"""The control that sees no pixels."""

from collections.abc import Sequence

import numpy as np

from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import Timeline, sample_times
from alf_surg.workflow.arrays import Floats, Indices
from alf_surg.workflow.cells import Cells
from alf_surg.workflow.chain import Chain
from alf_surg.workflow.decoders import forward_backward
from alf_surg.workflow.offline import WHOLE_CUT
from alf_surg.workflow.order import phase_order

CLOCK_SPREAD = 0.2
"""How far a phase may lie from where its labels lay, as a share of the recording."""
CLOCK_WEIGHT = 50.0
"""How many independent looks at the clock a recording is worth."""


def order_and_clock(
    procedure: Procedure, labelled: Sequence[tuple[Timeline, float]], times: Floats, duration: float
) -> Indices:
    """The phase at each time, from the order and from where the labels lay in recordings of the given lengths."""
    places: dict[str, list[float]] = {name: [] for name in procedure.names}
    for timeline, length in labelled:
        for segment in (segment for segment in timeline if segment.phase in places):
            places[segment.phase].extend((segment.start + sample_times(segment.duration, 1)) / length)
    usual = np.array([np.mean(seen or [0.5]) for seen in places.values()])
    cells = Cells.over(times, duration)
    clock = (np.arange(cells.size) + 0.5) / cells.size
    evidence = -np.square((clock[:, None] - usual) / CLOCK_SPREAD) / 2 * CLOCK_WEIGHT / cells.size
    order = phase_order(procedure, (timeline for timeline, _ in labelled))
    chain = Chain(order, np.full(len(usual), duration / len(usual)), WHOLE_CUT)
    return forward_backward(evidence[:, None], chain, cells.seconds).beliefs[cells.of_frame, 0].argmax(1)
