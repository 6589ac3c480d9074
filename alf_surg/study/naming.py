"""Which of a study's recordings a file is, and what the study calls it."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from pathlib import Path

from alf_surg.core.recording import Recording
from alf_surg.study.case import Case
from alf_surg.study.history import Member
from alf_surg.study.ownership import written_in_format_1
from alf_surg.video.parts import parts_fingerprint
from alf_surg.video.stills import Stills

MAX_NAME_BYTES = 240
"""Leaves room for a number and a suffix in a file's name."""


def folded(name: str) -> str:
    """Names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def numbered(name: str) -> Iterator[str]:
    """`name`, `name-2`, `name-3`, ..."""
    return chain([name], (f"{name}-{number}" for number in count(2)))


def identify(
    recordings: Sequence[Recording],
    members: Mapping[str, Member],
    unseen: Sequence[Case],
    study: Path,
) -> list[str]:
    """Each recording's id: by its content, or else that of an `unseen` result, of no known video, that must be its."""

    def is_result_of(case: Case, recording: Recording) -> bool:
        over = case.duration - recording.duration
        if over >= 1 or (over <= -1 and case.timeline.phases):  # one from a bare CSV may lack its last rows
            return False
        if folded(case.name) == folded(recording.name):
            return True
        return over > -1 and written_in_format_1(study, recording.fingerprint, study / f"{case.name}.csv")

    ids = {member.recording.fingerprint: id for id, member in members.items() if member.recording}
    free = {case.id: case for case in unseen}
    for recording in recordings:
        if recording.fingerprint not in ids:
            own = next((id for id, case in free.items() if is_result_of(case, recording)), None)
            ids[recording.fingerprint] = free.pop(own).id if own else recording.fingerprint
    return [ids[recording.fingerprint] for recording in recordings]


def settle(
    given: Sequence[tuple[str, Recording]], members: Mapping[str, Member], present: Sequence[str]
) -> dict[str, Member]:
    """The recordings whose name or place changes. Each takes its file's name, unless that is another recording's.

    A known recording keeps its name while its file does, and also if the file given is only a copy.
    """
    places: dict[str, Recording] = {}
    for id, recording in sorted(given, key=lambda pair: _place(pair[1]) != _last_place(members.get(pair[0]))):
        places.setdefault(id, recording)
    settled = {id: members[id] for id in present}
    for id in places.keys() & settled.keys():
        (name, known), place = settled[id], _place(places[id])
        if known and (_place(known) == place or place.with_suffix("").as_posix().endswith(f"/{name}")):
            settled[id] = Member(name, places[id])
        elif not (known and is_in_place(known)):
            del settled[id]
    taken = {folded(member.name): member for member in settled.values()}
    for id, recording in places.items():
        if id not in settled:
            settled[id] = Member(_free_name(recording, taken), recording)
            taken[folded(settled[id].name)] = settled[id]
    for id in members.keys() - settled.keys():
        if folded(members[id].name) in taken:  # a removed recording gives up its name
            settled[id] = members[id]._replace(name=f"{members[id].name}-{id[:6]}")
    news = ((id, member) for id, member in settled.items() if member is not members.get(id))
    return {id: member for id, member in news if id not in members or member.to_dict() != members[id].to_dict()}


def is_in_place(recording: Recording) -> bool:
    """Whether its files still lie where they did, with the same content."""
    parts = recording.parts
    if not all(part.path.exists() for part in parts):
        return False
    return isinstance(parts[0], Stills) or parts_fingerprint(parts) == recording.fingerprint


def _free_name(recording: Recording, taken: Mapping[str, Member]) -> str:
    """Its own name. A namesake gets its folder if that tells them apart, and else a number."""
    own = "/".join(part.encode()[:MAX_NAME_BYTES].decode(errors="ignore") for part in recording.name.split("/"))
    rival = taken[folded(own)].recording if folded(own) in taken else None
    folder = recording.parts[0].path.resolve().parent
    apart = rival and rival.parts[0].path.resolve().parent != folder and folder.name.isprintable() and folder.name
    names = chain([own], [f"{folder.name}/{own}"] if apart else [], numbered(own))
    return next(name for name in names if folded(name) not in taken)


def _place(recording: Recording) -> Path:
    return recording.parts[0].path.absolute()


def _last_place(member: Member | None) -> Path | None:
    return _place(member.recording) if member and member.recording else None
