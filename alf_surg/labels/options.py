"""What a label file may leave open."""

import codecs
import math
from dataclasses import dataclass
from typing import Literal, get_args

from alf_surg.core.errors import AlfSurgError

Unit = Literal["s", "ms", "min", "h", "days", "frames", "mm:ss", "hh:mm"]
HELP = {
    "rate": "Frames a second behind frame numbers. It overrides the file's and the video's.",
    "unit": "What times are in, where the header does not say.",
    "tier": "The tier, control, subject, label, attribute or column that holds the phases.",
    "observation": "The BORIS observation, Label Studio annotator or Excel sheet to read.",
    "first_id": "Phases are numbers, and this one is the procedure's first.",
    "encoding": "The encoding of a file that is not Unicode, such as cp1250, cp1251 or cp932.",
    "background": "A label that stands for no phase, such as 0. Its time is not surgery.",
}


@dataclass(frozen=True)
class LabelOptions:
    """Answers to what a file does not say. None is needed until a message asks for it. See `HELP`."""

    rate: float | None = None
    unit: Unit | None = None
    tier: str | None = None
    observation: str | None = None
    first_id: int | None = None
    encoding: str | None = None
    background: str | None = None

    def __post_init__(self) -> None:
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise AlfSurgError(f"--rate is {self.rate}, but frames a second must be above 0.")
        if self.unit is not None and self.unit not in get_args(Unit):
            raise AlfSurgError(f"--unit is {self.unit!r}, but must be one of {', '.join(get_args(Unit))}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise AlfSurgError(f"--encoding is {self.encoding!r}, which is not known. One that is: cp1250.") from None
