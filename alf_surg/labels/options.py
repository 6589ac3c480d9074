"""What a label file may leave open."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from alf_surg.core.errors import AlfSurgError

Unit = Literal["s", "ms", "min", "h", "days", "frames", "mm:ss", "hh:mm"]


@dataclass(frozen=True)
class LabelOptions:
    """Answers to what a file does not say. None is needed until a message asks for it."""

    rate: float | None = None
    """Frames a second behind frame numbers. It overrides the file's and the video's."""
    unit: Unit | None = None
    """What a table's times are in, where its header does not say."""
    tier: str | None = None
    """Which layer holds the phases: a tier, control, subject, label, attribute or column."""
    observation: str | None = None
    """Which BORIS observation, Label Studio annotator or Excel sheet to read."""
    first_id: int | None = None
    """Phases are given as numbers, and this one stands for the procedure's first."""

    def __post_init__(self) -> None:
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise AlfSurgError(f"--rate is {self.rate}, but frames a second must be above 0.")
        if self.unit is not None and self.unit not in get_args(Unit):
            raise AlfSurgError(f"--unit is {self.unit!r}, but must be one of {', '.join(get_args(Unit))}.")
