"""Following a live source, and leaving what was said in a study."""

import os
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import numpy as np

from alf_surg.api.live import LiveRecognizer
from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.live.log import Log
from alf_surg.live.receiver import receive
from alf_surg.model.stream import Moment
from alf_surg.study.pages import write_pages
from alf_surg.study.study import Study

SAVE_EVERY = 30.0
"""Seconds of a result that a power cut may lose."""


def follow(
    recognizer: LiveRecognizer,
    source: str,
    study: str | os.PathLike[str],
    *,
    name: str | None = None,
    wait: float | None = None,
) -> Generator[Moment | None, None, None]:
    """Yield each moment, or None while there is no signal. However it ends, the study keeps the timeline.

    `source` may be an address, so it must be what the user typed.
    """
    config, results = recognizer.model.config, Study(study)
    name = name or (Path(source).stem if Path(source).is_file() else time.strftime("live %Y-%m-%d %H.%M"))
    log, key, due = Log(config), None, 0.0
    results.learn_phases(config.get_procedure())
    recognizer.step(np.zeros((64, 64, 3), np.uint8))  # loads the weights, which no live picture should wait for
    recognizer.reset()
    try:
        with closing(receive(source, config.fps, wait)) as frames:
            for frame in frames:
                if frame is None:
                    yield None
                    continue
                log.add(moment := recognizer.step(frame[1], frame[0]))
                key = key or results.add_unseen(name).id
                yield moment
                if time.monotonic() >= due:
                    due = time.monotonic() + SAVE_EVERY
                    try:
                        results.save_result(key, log.timeline(name), config.summary)
                    except AlfSurgError as error:  # a full disk must not blank the screen in theatre
                        warn(str(error))
    finally:
        if key:
            results.save_result(key, log.timeline(name), config.summary)
            write_pages(results)
