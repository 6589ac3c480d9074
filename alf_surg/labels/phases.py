"""What a label means: a phase by name or alias, a phase by number under an explicit rule, or no phase at all."""

import re
from collections.abc import Collection, Iterable

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import Procedure, name_key
from alf_surg.core.timeline import NOT_SURGERY
from alf_surg.labels.options import LabelOptions

_ID = re.compile(r"(-?\d{1,6})(\.0+)?", re.ASCII)
# Both are matched against a label's `name_key`.
_NOT_SURGERY = re.compile(
    r"(not?|non)(surgery|surgical|a?phase|operating|operative|activity|action)|background|bg|blank|break|paused?"
    r"|(idle|inactive|(camera|scope)?(outside|outof)((the)?(body|patient|abdomen))?)(time|phase)?"
    r"|(camera|scope)out|outbody|oob|extra(corporeal|abdominal)"
)
_NO_LABEL = re.compile(r"un(labell?ed|known|annotated|defined|assigned)|nolabel|none|null|nan|#?n/?a|\?+")


def match_phases(
    labels: Iterable[str], procedure: Procedure | None, options: LabelOptions, predicted: Collection[str] = ()
) -> dict[str, str | None]:
    """Each label's phase; or `NOT_SURGERY`, "" where it says that the phase is not known, and None for a stranger.

    With no procedure, a name is spelt as it first appears, and whatever a model has `predicted` is a phase.
    """
    if procedure is None and options.first_id is not None:
        raise AlfSurgError("--first-id numbers the phases of a procedure, so it needs --procedure too.")
    spellings: dict[str, str] = {}
    numbered = dict(enumerate(procedure.names, options.first_id)) if procedure and options.first_id is not None else {}

    def meaning(label: str) -> str | None:
        key, number = name_key(label), _number(label)
        if options.background is not None and (key, number) == (
            name_key(options.background),
            _number(options.background),
        ):
            return NOT_SURGERY
        if number is not None and number < 0 and not (procedure and label in procedure.names):  # its key has no sign
            return numbered.get(number, NOT_SURGERY)
        if procedure and (phase := procedure.find(label) or (number is not None and numbered.get(number))):
            return phase
        if procedure or label not in predicted:
            if _NOT_SURGERY.fullmatch(key):
                return NOT_SURGERY
            if _NO_LABEL.fullmatch(key) or (procedure and not any(map(str.isalnum, label))):
                return ""
        return None if procedure else spellings.setdefault(key, label)

    return {label: meaning(label) for label in dict.fromkeys(labels)}


def why_unknown(label: str, procedure: Procedure, first_id: int | None) -> str:
    if _number(label) is None:
        advice = f"Did you mean {procedure.nearest(label)!r}? If it is another name for it, add it as an alias."
    elif first_id is None:
        advice = "If numbers count its phases in order, say where they begin: --first-id 0 or --first-id 1."
    else:
        advice = f"With --first-id {first_id} its phases are {first_id} to {first_id + len(procedure.names) - 1}."
    return f"{label[:80]!r} is not a phase of {procedure.name}. {advice} If it is no phase, give it as --background."


def _number(label: str) -> int | None:
    return int(match[1]) if (match := _ID.fullmatch(label)) else None
