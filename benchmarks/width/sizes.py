"""The sizes of input: 30 s to 12 hours, 1 to 500 recordings, 3 to 50 phases, 1 shot to fully labelled."""

from collections.abc import Sequence
from typing import NamedTuple

from alf_surg import Procedure, Segment, Timeline

MINUTE, HOUR = 60, 3600
UNITS = {HOUR: "h", MINUTE: "min", 1: "s"}
SHOT = 8
"""In seconds."""


class Size(NamedTuple):
    """Recordings in which equally long phases follow one another."""

    recordings: int
    seconds: int
    phases: int
    shots: int | None
    """For each phase. `None` labels everything."""

    def __str__(self) -> str:
        unit, name = next((unit, name) for unit, name in UNITS.items() if self.seconds % unit == 0)
        labels = f"{self.shots} shot{'s' * (self.shots > 1)}" if self.shots else "fully labelled"
        return f"{self.recordings} x {self.seconds // unit} {name}, {self.phases} phases, {labels}"

    @property
    def names(self) -> Sequence[str]:
        return [f"op{number:03}" for number in range(self.recordings)]

    @property
    def procedure(self) -> Procedure:
        phases = [
            {
                "name": f"Step {number}",
                "atoms": [f"A hook {verb} part {number}." for verb in ("lifts", "cuts", "frees")],
            }
            for number in range(self.phases)
        ]
        return Procedure.parse({"ordered": True, "phases": phases}, "The synthetic procedure")

    @property
    def labels(self) -> dict[str, Timeline]:
        """Shots are dealt out among the recordings, and lie one shot apart."""
        edges = [self.seconds * number // self.phases for number in range(self.phases + 1)]
        rows: dict[str, list[Segment]] = {name: [] for name in self.names}
        names = list(rows)
        for number, phase in enumerate(self.procedure.names):
            for shot in range(self.shots or self.recordings):
                start = edges[number] + shot // self.recordings * 2 * SHOT
                stretch = Segment(start, start + SHOT if self.shots else edges[number + 1], phase)
                rows[names[(number + shot) % self.recordings]].append(stretch)
        return {name: Timeline(name, tuple(own)) for name, own in rows.items() if own}

    @property
    def truth(self) -> dict[str, Timeline]:
        return self._replace(shots=None).labels


SHORT = Size(1, 30, 3, 1)
PAIR = Size(2, 30, 3, None)
"""The least that can be split into training and test."""
BRIEF = Size(1, 3 * MINUTE, 3, 1)
"""Has enough unlabelled time to suggest from."""
USUAL = Size(3, 40 * MINUTE, 7, 8)
LONG = Size(1, 12 * HOUR, 7, 8)
MANY_PHASES = Size(3, 2 * HOUR, 50, 4)
MANY_MARKS = Size(1, 12 * HOUR, 50, 40)
LABELED = Size(40, 40 * MINUTE, 7, None)
ARCHIVE = Size(500, 10 * MINUTE, 7, 4)
