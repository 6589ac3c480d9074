"""Finished runs on disk: one file each, named by a hash of its setup, so that only the very same run is reused."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from alf_surg.core.atomic import write_text
from alf_surg.core.timeline import Segment, Timeline

FORMAT_VERSION = 1


class Outcome(NamedTuple):
    predictions: dict[str, list[tuple[float, float, str]]]
    """Each test video's `(start, end, phase)` rows."""
    cpu_seconds: float

    def timeline(self, video: str) -> Timeline:
        return Timeline(video, tuple(Segment(*row) for row in self.predictions[video]))


def file_name(setup: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps([FORMAT_VERSION, setup], sort_keys=True).encode()).hexdigest()
    return f"runs/{setup['method']['recipe']}-{digest[:16]}.json"


def save_outcome(path: Path, setup: Mapping[str, Any], outcome: Outcome) -> None:
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, "setup": setup, **outcome._asdict()}))


def load_outcome(path: Path) -> Outcome | None:
    """None if the run has not been made, or its file is damaged."""
    try:
        saved = json.loads(path.read_bytes())
        return Outcome(saved["predictions"], saved["cpu_seconds"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
