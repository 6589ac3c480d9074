"""From the files and folders that a user names to recordings with unique names."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os.path import realpath
from pathlib import Path
from typing import NamedTuple, NoReturn

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.video.names import Place, unique_names
from alf_surg.video.parts import LIST_SUFFIX, group_parts, in_part_order, listed_parts, video_recording
from alf_surg.video.search import Series, search
from alf_surg.video.stills import frames_recording

Video = str | os.PathLike[str] | Recording
Videos = Video | Iterable[Video]
OnError = Callable[[AlfSurgError], None]


class _Lead(NamedTuple):
    """What should be a recording, not yet opened."""

    place: Place
    open: Callable[[], Recording]


def find_recordings(videos: Videos, *, on_error: OnError | None = None) -> list[Recording]:
    """The recordings in files and folders, at any depth. What cannot be read raises, or goes to `on_error`."""
    fail = on_error or _raise
    given: list[Recording] = []
    files: dict[Path, Path] = {}
    series: dict[tuple[Path, str], Series] = {}
    for video in [videos] if isinstance(videos, str | os.PathLike | Recording) else videos:
        if isinstance(video, Recording):
            given.append(video)
            continue
        with _reported_to(fail):
            found = search(video, fail)
            files |= {file.parent.resolve() / file.name: file for file in found.files}
            series |= {(one.folder.resolve(), one.name): one for one in found.series}
    leads = [*map(_given_lead, dict.fromkeys(given)), *_video_leads(list(files.values()), fail)]
    leads += map(_frames_lead, series.values())
    recordings = []
    # Names are settled before any file is opened, so that none depends on whether another file is damaged.
    for name, lead in zip(unique_names([lead.place for lead in leads]), leads, strict=True):
        with _reported_to(fail):
            recordings.append(replace(lead.open(), name=name))
    return recordings


def find_recording(video: Video) -> Recording:
    """The one recording that a path holds."""
    recordings = find_recordings(video)
    if len(recordings) > 1:
        raise AlfSurgError(f"{video}: holds {len(recordings)} recordings, where one is needed.")
    return recordings[0]


def _given_lead(recording: Recording) -> _Lead:
    return _Lead(Place(recording.parts[0].path.parent, recording.name), lambda: recording)


def _frames_lead(series: Series) -> _Lead:
    place = Place(series.folder, series.name) if series.name else Place.of_folder(series.folder)
    return _Lead(place, partial(frames_recording, series.folder, series.rate, frames=series.frames))


def _video_leads(files: Sequence[Path], fail: OnError) -> Iterator[_Lead]:
    """A lead for each list of parts, then for each file or group of parts that no list names."""
    listed: set[str] = set()  # by realpath, which unlike Path.resolve bears a link to itself
    for listing in (file for file in files if file.suffix.lower() == LIST_SUFFIX):
        listed.add(realpath(listing))
        with _reported_to(fail):
            parts = listed_parts(listing)
            listed.update(map(realpath, parts))
            yield _Lead(Place.of_file(listing), partial(video_recording, parts))
    for place, group in group_parts(file for file in files if realpath(file) not in listed):
        yield _Lead(place, partial(_joined, group))


def _joined(group: Sequence[Path]) -> Recording:
    return video_recording(in_part_order(group))


@contextmanager
def _reported_to(fail: OnError) -> Iterator[None]:
    try:
        yield
    except AlfSurgError as error:
        fail(error)
    except OSError as error:
        fail(AlfSurgError(f"{error.filename}: could not be read: {error.strerror}."))


def _raise(error: AlfSurgError) -> NoReturn:
    raise error
