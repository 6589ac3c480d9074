"""Changes to a study's procedure, and where its labels go with them."""

from collections.abc import Mapping

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import Phase, Procedure, name_key
from alf_surg.study.case import aliases_of, same_phase

Renamed = dict[str, str | None]


def rename(procedure: Procedure | None, old: str, new: str) -> tuple[Procedure, Renamed]:
    """Under a new name, or merged into the phase that has it."""
    procedure, old = _known(procedure, old)
    if (other := procedure.find(new)) not in (None, old):
        return remove(procedure, old)[0], {old: other}
    fields, new = procedure.to_dict(), new.strip()
    for phase in fields["phases"]:
        phase["name"] = new if phase["name"] == old else phase["name"]
        phase["swaps_with"] = [new if procedure.find(name) == old else name for name in phase.get("swaps_with", ())]
    return Procedure.parse(fields, "The phases"), {old: new}


def remove(procedure: Procedure | None, name: str) -> tuple[Procedure, Renamed]:
    procedure, name = _known(procedure, name)
    if len(procedure.phases) == 1:
        raise AlfSurgError(f"{name!r} is the only phase, and a study needs one.")
    return procedure.keep(set(procedure.names) - {name}), {name: None}


def follow(
    before: Procedure | None, after: Procedure, renamed: Mapping[str, str | None], labeled: set[str]
) -> tuple[Procedure, Renamed]:
    """The new procedure with earlier names as aliases, by which older adapters follow, and where each phase went."""
    aliases, moves = aliases_of(before), dict(renamed)
    for name in {*labeled, *(before.names if before else ())} - moves.keys():
        moves[name] = same_phase(name, aliases, after)
        if moves[name] is None and name in labeled:
            raise AlfSurgError(
                f"{name!r} has labels, but is not among the new phases. Keep it, or make it an alias of another."
            )
    if unknown := [new for new in moves.values() if new and not after.find(new)]:
        raise AlfSurgError(f"{unknown[0]!r} is not among the new phases.")
    moves = {old: new and after.find(new) for old, new in moves.items() if old != new}

    def with_earlier_names(phase: Phase) -> Phase:
        earlier = [name for old, new in moves.items() if new == phase.name for name in (old, *aliases.get(old, ()))]
        added = {name_key(name): name for name in earlier if not after.find(name)}
        return phase.model_copy(update={"aliases": (*phase.aliases, *added.values())})

    return _with_phases(after, list(map(with_earlier_names, after.phases))), moves


def extend(own: Procedure, other: Procedure, gone: set[str]) -> Procedure:
    """With those phases of another procedure that it lacks and never had."""
    aliases = aliases_of(other)
    new = {name for name in other.names if not same_phase(name, aliases, own)} - gone
    return _with_phases(own, [*own.phases, *other.keep(new).phases]) if new else own


def _with_phases(procedure: Procedure, phases: list[Phase]) -> Procedure:
    return Procedure.parse(procedure.to_dict() | {"phases": phases}, "The phases")


def _known(procedure: Procedure | None, name: str) -> tuple[Procedure, str]:
    if procedure is None or (phase := procedure.find(name)) is None:
        raise AlfSurgError(f"{name!r} is not a phase of this study.")
    return procedure, phase
