"""Which of a study's recordings a file is, and what the study calls it."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import chain, count

from alf_surg.core.recording import Recording
from alf_surg.study.history import Member

MAX_NAME_BYTES = 240
"""Leaves room for a number and a suffix in a file's name."""


def folded(name: str) -> str:
    """Names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def id_for_name(name: str) -> str:
    """For a result whose video has not been seen."""
    return hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:32]


def identify(recordings: Sequence[Recording], members: Mapping[str, Member]) -> list[str]:
    """Each recording's id: by its content, or else that of a result of its name and no known video."""
    by_content = {member.recording.fingerprint: id for id, member in members.items() if member.recording}
    unseen = {folded(member.name): id for id, member in members.items() if not member.recording}
    for recording in recordings:
        if recording.fingerprint not in by_content:
            by_content[recording.fingerprint] = unseen.pop(folded(recording.name), recording.fingerprint)
    return [by_content[recording.fingerprint] for recording in recordings]


def settle(given: Sequence[tuple[str, Recording]], members: Mapping[str, Member]) -> dict[str, Member]:
    """The name and place of each recording given. It takes its file's name, unless that is another recording's.

    A known recording keeps its name while its file does, and also if the file given is only a copy.
    """
    places: dict[str, Recording] = {}
    for id, recording in sorted(given, key=lambda pair: not _lies_at(members.get(pair[0]), pair[1])):
        places.setdefault(id, recording)
    others = {recording.parts[0].path.absolute() for recording in places.values()}
    staying = {}
    for id, recording in places.items():
        known = members[id].recording if id in members else None
        last = known.parts[0].path if known else None
        if known and last and last.name == recording.parts[0].path.name:
            staying[id] = Member(known.name, recording)
        elif known and last and last.exists() and last not in others:
            staying[id] = members[id]
    taken = {folded(member.name): member for id, member in members.items() if id not in places or id in staying}
    for id, recording in places.items():
        if id not in staying:
            staying[id] = Member(_free_name(recording, taken), recording)
            taken[folded(staying[id].name)] = staying[id]
    return staying


def _free_name(recording: Recording, taken: Mapping[str, Member]) -> str:
    """Its own name. A namesake gets its folder if that tells them apart, and else a number."""
    own = "/".join(part.encode()[:MAX_NAME_BYTES].decode(errors="ignore") for part in recording.name.split("/"))
    rival = taken[folded(own)].recording if folded(own) in taken else None
    folder = recording.parts[0].path.resolve().parent
    apart = rival and rival.parts[0].path.resolve().parent != folder and folder.name.isprintable() and folder.name
    names = chain([own], [f"{folder.name}/{own}"] if apart else [], (f"{own}-{number}" for number in count(2)))
    return next(name for name in names if folded(name) not in taken)


def _lies_at(member: Member | None, recording: Recording) -> bool:
    return bool(member and member.recording and member.recording.parts[0].path == recording.parts[0].path.absolute())
