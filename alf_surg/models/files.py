"""What saving and loading have in common for every model here."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from alf_surg.core.atomic import atomic_path
from alf_surg.models.quiet import quietly

HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "force_download", "subfolder")


@contextmanager
def saving(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft for transformers to save to, which becomes `folder` if nothing fails."""
    with atomic_path(folder) as draft, quietly():
        try:
            yield draft
        except SafetensorError as error:  # its way of saying that the disk is full
            raise OSError(str(error)) from error
