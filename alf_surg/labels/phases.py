"""Which phase a label means: by name or alias, and by number only under an explicit rule."""

import re
from collections.abc import Iterable

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import Procedure, name_key

_ID = re.compile(r"(\d{1,6})(\.0+)?", re.ASCII)


def match_phases(labels: Iterable[str], procedure: Procedure | None, first_id: int | None) -> dict[str, str | None]:
    """Each label's phase, or None. With no procedure, a name is spelt as it first appears."""
    if procedure is None:
        if first_id is not None:
            raise AlfSurgError("--first-id numbers the phases of a procedure, so it needs --procedure too.")
        spellings: dict[str, str] = {}
        return {label: spellings.setdefault(name_key(label), label) for label in dict.fromkeys(labels)}
    numbered = {} if first_id is None else dict(enumerate(procedure.names, start=first_id))
    return {label: procedure.find(label) or numbered.get(_number(label)) for label in dict.fromkeys(labels)}


def why_unknown(label: str, procedure: Procedure, first_id: int | None) -> str:
    problem = f"{label[:80]!r} is not a phase of {procedure.name}."
    if _number(label) < 0:
        return f"{problem} Did you mean {procedure.nearest(label)!r}? If it is another name for it, add it as an alias."
    if first_id is None:
        return f"{problem} If numbers count its phases in order, say where they begin: --first-id 0 or --first-id 1."
    return f"{problem} With --first-id {first_id} its phases are {first_id} to {first_id + len(procedure.names) - 1}."


def _number(label: str) -> int:
    return int(match[1]) if (match := _ID.fullmatch(label)) else -1
