"""A stretch of a recording, decoded, sketched and cropped: in this process, or in one of its own.

Each frame passes Python's lock to and fro a few hundred times. Two threads do not notice that, and a dozen do.
"""

import os
import pickle
import socket
import subprocess
import sys
import warnings
from collections.abc import Generator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from av.codec.hwaccel import HWAccel

from alf_surg.core.arrays import Floats
from alf_surg.core.errors import AlfSurgWarning, warn
from alf_surg.core.recording import Recording
from alf_surg.video.crop import crop_margins
from alf_surg.video.frames import VideoError, frames_on_screen
from alf_surg.video.picture import Picture
from alf_surg.video.sketch import Sketch, sketch

View = tuple[float, float, Sketch, Picture]
"""From when to when a frame is on screen, its sketch, and its picture."""


class Job(NamedTuple):
    recording: Recording
    times: Floats
    cut_margins: bool
    threads: int = 1
    gpu: int | None = None
    """The NVIDIA GPU to try. Not for a recording with faults, since each decoder hides damage in its own way."""


def views(job: Job) -> Generator[View, None, None]:
    for start, end, picture in frames_on_screen(job.recording, job.times, gpu_decoder(job) or job.threads):
        yield start, end, sketch(picture), crop_margins(picture) if job.cut_margins else picture


def gpu_decoder(job: Job) -> HWAccel | None:
    """The GPU's decoder, if there is one that gives the first and last picture exactly as the processor does."""
    if job.gpu is None or len(job.recording.parts) > 1:
        return None
    decoder = HWAccel("cuda", str(job.gpu), allow_software_fallback=False, is_hw_owned=True)
    with suppress(VideoError, RuntimeError), warnings.catch_warnings(action="ignore"):
        theirs, ours = ([*frames_on_screen(job.recording, job.times[[0, -1]], one)] for one in (decoder, 1))
        if np.array_equal([shown.picture for shown in theirs], [shown.picture for shown in ours]):
            return decoder
    return None


def views_from_a_process(job: Job) -> Generator[View, None, None]:
    """The same as `views`, on POSIX. The process imports neither torch nor the user's script."""
    ours, theirs = socket.socketpair()
    command = sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"
    settings = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    with theirs:  # in a session of its own, so that Ctrl-C reaches this process alone
        process = subprocess.Popen(command, stdin=theirs.fileno(), env=settings, start_new_session=True)
    with ours, process:
        try:
            _send(ours, job)
            while (message := _receive(ours)) is not None:
                if isinstance(message, VideoError):
                    raise message
                if isinstance(message, AlfSurgWarning):
                    warn(str(message))
                else:
                    yield message
        except ConnectionError:
            raise VideoError(f"{job.recording.parts[0].path}: the process that decoded it has stopped.") from None
        finally:
            process.kill()


def serve() -> None:
    with suppress(ConnectionError), socket.socket(fileno=0) as parent:
        warnings.showwarning = lambda note, kind, *_, **__: _send(parent, note) if kind is AlfSurgWarning else None
        try:
            for view in views(_receive(parent)):
                _send(parent, view)
        except VideoError as error:
            _send(parent, error)
        _send(parent, None)


def _send(connection: socket.socket, message: object) -> None:
    content = pickle.dumps(message, protocol=5)
    connection.sendall(len(content).to_bytes(8))
    connection.sendall(content)


def _receive(connection: socket.socket) -> Any:
    return pickle.loads(_exactly(connection, int.from_bytes(_exactly(connection, 8))))


def _exactly(connection: socket.socket, count: int) -> bytes:
    content = b""
    while len(content) < count:
        if not (more := connection.recv(count - len(content), socket.MSG_WAITALL)):
            raise ConnectionResetError
        content += more
    return content
