"""What a user may type for a live source, and how each kind is opened."""

import io
import os
import re
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from alf_surg.core.errors import AlfSurgError
from alf_surg.video.container import ANY_TAGS, FORMATS, MAX_PIXELS, SUFFIXES

STREAM_PATIENCE, FILE_PATIENCE = 300.0, 20.0
"""Seconds for which a lost signal is awaited, and after which a file that has stopped growing is finished."""
OPEN_TIMEOUT, READ_TIMEOUT = 15.0, 5.0

# An address may use its own protocol and what carries that. No playlist is let through, so no other one is fetched.
_PROTOCOLS = {
    "http": "http,tcp",
    "https": "https,tls,tcp",
    "rtmp": "rtmp,tcp",
    "rtp": "rtp,udp",
    "rtsp": "tcp",
    "tcp": "tcp",
    "udp": "udp",
}
_OPTIONS = {
    "format_whitelist": f"{FORMATS},h264,hevc,mpjpeg,rtp,rtsp",
    "max_pixels": str(MAX_PIXELS),
    "analyzeduration": "500000",
}
_NETWORK = {"http_proxy": "", "max_redirects": "0", "overrun_nonfatal": "1", "rtsp_transport": "tcp"}
_DEVICE = re.compile(r"(?P<driver>avfoundation|dshow|v4l2):(?P<device>.+)")


class Source(NamedTuple):
    """Something that sends video as it is made."""

    name: str
    """For messages. It holds no password."""
    open: Callable[[], InputContainer]
    patience: float = 0.0
    """For how long it is opened again once it has ended."""
    is_live: Callable[[], bool] = lambda: True
    """Whether pictures come at their own pace, so that any that are late must be dropped."""
    is_address: bool = False
    awaited: bool = False
    """Whether it gets that patience before its first picture too."""


def live_source(typed: str, wait: float | None, stopped: threading.Event) -> Source | None:
    """The source that a user typed. None for a recording that is complete, and for whatever else is no source."""
    patience, path = STREAM_PATIENCE if wait is None else wait, Path(typed)
    if typed == "-":
        return Source("standard input", _opener("pipe:0", {"protocol_whitelist": "pipe"}))
    if "://" in typed:
        return _address(typed, patience)._replace(awaited=wait is not None or typed.startswith(("udp:", "rtp:")))
    if device := _DEVICE.fullmatch(f"v4l2:{typed}" if path.is_char_device() else typed):
        driver, name = device.groups()
        if driver not in ",".join(av.formats_available).split(","):
            raise AlfSurgError(f"{typed}: this system has no {driver} devices.")
        return Source(typed, lambda: av.open(name, format=driver, timeout=(OPEN_TIMEOUT, READ_TIMEOUT)), patience)
    if path.is_fifo():
        return Source(typed, _opener(f"file:{path.absolute()}", {"protocol_whitelist": "file"}))
    if _may_grow(path, patience := FILE_PATIENCE if wait is None else wait):
        file = _GrowingFile(path, patience, stopped)
        return Source(typed, _opener(file, {"protocol_whitelist": "none"}), is_live=file.has_grown)
    return None


def _address(typed: str, patience: float) -> Source:
    scheme, _, rest = typed.partition("://")
    name = f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"
    if scheme not in _PROTOCOLS:
        raise AlfSurgError(f"{name}: an address must start with one of {', '.join(_PROTOCOLS)}.")
    options = _NETWORK | {"protocol_whitelist": _PROTOCOLS[scheme]}
    return Source(name, _opener(typed, options, timeout=(OPEN_TIMEOUT, READ_TIMEOUT)), patience, is_address=True)


def _opener(target: Any, options: dict[str, str], **settings: Any) -> Callable[[], InputContainer]:
    return lambda: av.open(target, "r", options=_OPTIONS | options, **ANY_TAGS, **settings)


def _may_grow(path: Path, patience: float) -> bool:
    """Whether a file was written to of late, in a format that can be read before it is complete."""
    if not (path.is_file() and path.suffix.lower() in SUFFIXES and time.time() - path.stat().st_mtime < patience):
        return False
    with path.open("rb") as file:
        start = file.read(2**16)
    # An MP4 cannot, unless it is written in fragments. Its first bytes do not tell yet.
    return start[4:8] != b"ftyp" or b"mvex" in start or (b"mdat" not in start and len(start) < 2**16)


class _GrowingFile(io.RawIOBase):
    """A file whose end is only reached when nothing has been added for a while."""

    def __init__(self, path: Path, patience: float, stopped: threading.Event) -> None:
        self._file, self._patience, self._stopped = path.open("rb", buffering=0), patience, stopped
        stat = path.stat()
        self._first_size = stat.st_size
        self._deadline = time.monotonic() + patience - max(0, time.time() - stat.st_mtime)

    def has_grown(self) -> bool:
        return os.fstat(self._file.fileno()).st_size > self._first_size

    def readinto(self, buffer: Any) -> int:
        while not (count := self._file.readinto(buffer)):
            if time.monotonic() > self._deadline or self._stopped.wait(0.05):
                return 0
        if self._file.tell() > self._first_size:
            self._deadline = time.monotonic() + self._patience
        return count

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()
