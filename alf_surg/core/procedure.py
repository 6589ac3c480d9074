"""An operation's phases, their texts and their usual order, and the file that holds them."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from rapidfuzz import process

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError

FORMAT_VERSION = 1
MAX_PHASES = 200
MAX_ATOMS = 16
MAX_MINUTES = 1440
MAX_BYTES = 1_000_000
BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parents[1] / "procedures").glob("*.yaml"))}

HEADER = """\
# An alf-surg procedure. With `ordered: true` the phases stand in their usual order.
# A phase has a name, aliases, a one-sentence description and 2-4 atomic actions in time order.
# It may also say `minutes: [2, 10]` (its usual range), `optional: true`, `anytime: true`
# or `swaps_with: [another phase]`.
"""
_PLAINER = {
    "extra_forbidden": "not a key that belongs here",
    "missing": "is missing",
    "tuple_type": "must be a list",
    "model_type": "must be a name, or keys and values",
    "string_type": "must be text; put it in quotes if it has a colon",
    "bool_parsing": "must be true or false",
}
"""For the faults that pydantic words in Python's terms."""


def name_key(name: str) -> str:
    """What is left of a name when letter case, spaces, `_` and `-` are set aside."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(letter for letter in folded if not letter.isspace() and letter not in "_-") or folded


_Texts = Annotated[tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
"""A list of texts, or a single one."""


def _as_range(given: Any) -> Any:
    """`[5, 40]` or `5-40`. A single figure stands for half of it to twice it."""
    ends = re.split(r"(?<=\d)\s*(?:-|\N{EN DASH}|to)\s*", given) if isinstance(given, str) else given
    try:
        figures = [float(end) for end in (ends if isinstance(ends, list | tuple) else [ends])]
        low, high = (
            [figures[0] / 2, min(figures[0] * 2, max(figures[0], MAX_MINUTES))] if len(figures) == 1 else figures
        )
        if 0 <= low <= high <= MAX_MINUTES and high:
            return low, high
    except (TypeError, ValueError):
        pass
    raise ValueError(f"must be a range such as [2, 10], the shortest first, of at most {MAX_MINUTES}")


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, fields: Any) -> Any:
        """Keys count in any letter case, one left empty counts as absent, and a bare text is a name."""
        if isinstance(fields, str):
            return {"name": fields}
        if not isinstance(fields, dict):
            return fields
        return {str(key).lower().replace(" ", "_"): value for key, value in fields.items() if value != ""}


class Phase(_Record):
    name: str = Field(min_length=1)
    aliases: _Texts = ()
    description: str = ""
    atoms: _Texts = Field(default=(), max_length=MAX_ATOMS)
    minutes: Annotated[tuple[float, float], BeforeValidator(_as_range)] | None = None
    """The range in which its length usually lies."""
    optional: bool = False
    """Often left out."""
    anytime: bool = False
    """Has no fixed place, and may come more than once."""
    swaps_with: _Texts = ()
    """Phases that it may come before or after."""

    @property
    def usual_seconds(self) -> float | None:
        """The geometric middle of `minutes`. A range from nothing counts as from a tenth of its top."""
        if self.minutes is None:
            return None
        low, high = self.minutes
        return 60 * ((low or high / 10) * high) ** 0.5

    @property
    def text(self) -> str:
        """The paper's class text."""
        return self.description or self.name

    @property
    def actions(self) -> tuple[str, ...]:
        """The paper's atomic texts."""
        return self.atoms or (self.text,)


class Procedure(_Record):
    format_version: int = FORMAT_VERSION
    name: str = "custom"
    written_by: str = ""
    ordered: bool = False
    """Whether the phases stand in their usual order. If not, no order is assumed."""
    phases: tuple[Phase, ...] = Field(min_length=1, max_length=MAX_PHASES)

    @model_validator(mode="after")
    def _names_are_clear(self) -> Self:
        for phase in self.phases:
            if self.names.count(phase.name) > 1:
                raise ValueError(f"the phase {phase.name!r} is listed twice")
            for name in (phase.name, *phase.aliases):
                if (other := self.find(name)) != phase.name:
                    raise ValueError(f"{name!r} would mean both {phase.name!r} and {other!r}")
            for name in phase.swaps_with:
                if self.find(name) is None:
                    raise ValueError(f"{phase.name!r} swaps with {name!r}, which is not a phase")
        return self

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(phase.name for phase in self.phases)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {name_key(name): phase.name for phase in self.phases for name in (phase.name, *phase.aliases)}

    def find(self, name: str) -> str | None:
        """The phase that a name or alias means, however it is cased or spaced."""
        return self._by_key.get(name_key(name))

    def nearest(self, name: str) -> str:
        """The phase that a misspelt name most likely means."""
        match = process.extractOne(name_key(name), list(self._by_key))
        return self._by_key[match[0]] if match else self.names[0]

    def keep(self, names: Iterable[str]) -> "Procedure":
        """This procedure with only the named phases."""
        kept = set(names)
        phases = tuple(
            phase.model_copy(update={"swaps_with": tuple(n for n in phase.swaps_with if self.find(n) in kept)})
            for phase in self.phases
            if phase.name in kept
        )
        return Procedure(name=self.name, written_by=self.written_by, ordered=self.ordered, phases=phases)

    @classmethod
    def from_names(cls, names: Iterable[str]) -> "Procedure":
        """Phases known by name alone, in no order. The first spelling of each name is kept."""
        spellings: dict[str, str] = {}
        for name in names:
            spellings.setdefault(name_key(name), name)
        return cls.parse({"phases": list(spellings.values())}, "The labels")

    @classmethod
    def parse(cls, fields: Any, source: object) -> "Procedure":
        """Check plain data, blaming `source` for what is wrong with it."""
        if not isinstance(fields, dict):
            raise AlfSurgError(f"{source}: not a procedure; it needs a list called `phases`.")
        if str(version := fields.get("format_version", FORMAT_VERSION)) != str(FORMAT_VERSION):
            raise AlfSurgError(f"{source}: has format {version}, which needs a newer alf-surg.")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            place = "".join(f"{step + 1 if isinstance(step, int) else step}: " for step in first["loc"])
            cause = _PLAINER.get(first["type"], first["msg"].removeprefix("Value error, "))
            raise AlfSurgError(f"{source}: {place}{cause}.") from None

    @classmethod
    def load(cls, source: "str | os.PathLike[str] | Procedure") -> "Procedure":
        """A built-in procedure by its name, or one from a YAML file."""
        if isinstance(source, Procedure):
            return source
        built_in = {name_key(name): path for name, path in BUILT_IN.items()}
        path = Path(source) if Path(source).is_file() else built_in.get(name_key(str(source)))
        if path is None:
            raise AlfSurgError(f"{source}: no such procedure file. Built in: {', '.join(BUILT_IN)}.")
        if path.stat().st_size > MAX_BYTES:
            raise AlfSurgError(f"{path}: larger than the {MAX_BYTES // 10**6} MB that a procedure file may have.")
        try:
            # BaseLoader leaves every value as text, so that a phase may be called `No` or `1.10`.
            return cls.parse(yaml.load(path.read_bytes(), yaml.BaseLoader), path)
        except (yaml.YAMLError, OSError, RecursionError) as error:
            raise AlfSurgError(f"{path}: could not be read as YAML: {' '.join(str(error).split())}") from None

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": self.format_version, **self.model_dump(mode="json", exclude_defaults=True)}

    def to_yaml(self) -> str:
        fields = self.to_dict()
        readable = "\x85" not in json.dumps(fields, ensure_ascii=False)  # unescaped, it would come back as a space
        return HEADER + yaml.safe_dump(fields, sort_keys=False, allow_unicode=readable, width=120)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(path, self.to_yaml())
