"""MultiBypass140's split pickles, opened so that none can run code."""

import io
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.formats.text import read_bytes

_FILES = {"train": "train/1fps_100_{}.pickle", "validation": "val/1fps_{}.pickle", "test": "test/1fps_{}.pickle"}


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it names code ({module}.{name}), which is never run")


def read_pickle(path: Path) -> dict[str, Any]:
    """One split's frames, by operation."""
    data = read_bytes(path)
    try:
        frames = _DataOnly(io.BytesIO(data)).load()
    except Exception as error:  # a damaged pickle may raise anything
        raise AlfSurgError(f"{path}: not an official split file: {error}.") from None
    if not isinstance(frames, dict) or not all(isinstance(name, str) for name in frames):
        raise AlfSurgError(f"{path}: not an official split file: it does not list operations.")
    return frames


def pickled_splits(files: Iterable[Path], center: str, fold: str) -> dict[str, tuple[str, ...]]:
    """The splits that the user's own copy has pickles for. They win over the built-in lists, which may be older."""
    patterns = {split: name.format(fold.removeprefix("fold")) for split, name in _FILES.items()}
    return {
        split: tuple(sorted(read_pickle(path)))
        for path in files
        for split, pattern in patterns.items()
        if path.match(f"{center}/labels_by70_splits/labels/{pattern}")
    }
