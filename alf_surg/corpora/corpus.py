"""A corpus: labelled operations in named splits."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.labels.phases import why_unknown
from alf_surg.labels.rows import listed

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Corpus:
    """No operation is in two splits, by name or by content."""

    name: str
    split: str
    """The name of the division into splits, such as `40/8/32` or `fold0`. It says so if operations are missing."""
    procedure: Procedure
    splits: Mapping[str, tuple[str, ...]]
    """The operations' names in `train`, `validation` and `test`. A split that has none is absent."""
    timelines: Mapping[str, Timeline] = field(repr=False)
    recordings: Mapping[str, Recording] = field(repr=False)
    """Empty if the labels were loaded alone."""

    def __post_init__(self) -> None:
        for first, second in combinations(self.splits, 2):
            seen = {self._identity(name): name for name in self.splits[first]}
            twins = [(seen[key], name) for name in self.splits[second] if (key := self._identity(name)) in seen]
            if twins:
                names = listed(one if one == other else f"{one} (as {other})" for one, other in twins)
                raise AlfSurgError(f"{self.name}: the {first} and {second} splits share operations: {names}.")

    def labels_of(self, split: str) -> dict[str, Timeline]:
        return {name: self.timelines[name] for name in self.splits.get(split, ())}

    def recordings_of(self, split: str) -> list[Recording]:
        return [self.recordings[name] for name in self.splits.get(split, ()) if name in self.recordings]

    def keep(self, phases: tuple[str, ...] | list[str]) -> "Corpus":
        """This corpus with only the named phases. The time of the others becomes unlabelled."""
        if unknown := [name for name in phases if self.procedure.find(name) is None]:
            raise AlfSurgError(f"{self.name}: {why_unknown(unknown[0], self.procedure, None)}")
        kept = {found for name in phases if (found := self.procedure.find(name))}
        timelines = {
            name: Timeline(name, tuple(segment for segment in timeline if segment.phase in kept))
            for name, timeline in self.timelines.items()
        }
        return replace(self, procedure=self.procedure.keep(kept), timelines=timelines)

    def _identity(self, name: str) -> str:
        return self.recordings[name].fingerprint if name in self.recordings else name
