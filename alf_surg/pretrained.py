"""What saving and loading have in common for every model here."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers.utils import logging

from alf_surg.core.atomic import atomic_path
from alf_surg.hub.card import TAG

HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "force_download", "subfolder")


@contextmanager
def quietly() -> Iterator[None]:
    """Silence transformers while loading or saving, and put its settings back afterwards."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def saving(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft for transformers or safetensors to save to, which becomes `target` if nothing fails."""
    with atomic_path(target) as draft, quietly():
        try:
            yield draft
        except SafetensorError as error:  # its way of saying that the disk is full
            raise OSError(str(error).split("I/O error: ")[-1]) from error
        for weights in draft.glob("*.safetensors") if (draft / "config.json").exists() else ():
            shutil.copymode(draft / "config.json", weights)  # safetensors leaves them to their owner alone


def has_users_readme(folder: str | os.PathLike[str]) -> bool:
    """Whether the folder's README is not a card of ours, and so must stay as it is."""
    readme = Path(folder, "README.md")
    return readme.is_file() and f"library_name: {TAG}".encode() not in readme.read_bytes()


def load_strictly(load: Callable[..., Any], location: str | os.PathLike[str] | None, **options: Any) -> Any:
    """Call transformers' `from_pretrained` on safetensors alone. It would make up a missing or misshapen tensor."""
    strict = {"use_safetensors": True, "output_loading_info": True, "ignore_mismatched_sizes": True}
    strict["use_kernels"] = False  # or it may fetch code from the Hub
    with quietly():
        model, report = load(location, **options | strict)
    if report["missing_keys"] or report["unexpected_keys"] or report["mismatched_keys"]:
        raise ValueError("Its weights do not fit its config.json.")
    if not all(tensor.isfinite().all() for tensor in model.state_dict().values()):
        raise ValueError("Its weights hold values that are not numbers.")
    return (model, report) if options.get("output_loading_info") else model
