"""From what a user calls an adapter to a folder on this disk."""

import json
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, constants, hf_hub_download, try_to_load_from_cache

from alf_surg.core.errors import AlfSurgError
from alf_surg.hub.errors import is_outage, plain_errors

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
WEIGHT_FILE = re.compile(r"model(\.\w+)?(-\d+-of-\d+)?\.safetensors(\.index(\.\w+)?\.json)?", re.ASCII)
MODEL_TYPE = "alf_surg"
MAX_BYTES = 200_000_000
MAX_FILES = 1000
HUB_ID = re.compile(r"(?P<repo>\w[\w.-]*/[\w.-]+)(?:@(?P<revision>\S+))?", re.ASCII)
PAGE_PREFIX = "https://huggingface.co/"


@contextmanager
def opened(adapter: str | os.PathLike[str], **options: Any) -> Iterator[Path]:
    """As `locate`, but a zip of an adapter, such as the app hands out, is unpacked for as long as it is needed."""
    if not zipfile.is_zipfile(path := Path(adapter).expanduser()):
        yield locate(adapter, **options)
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            _unpack(path, Path(folder))
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
            raise AlfSurgError(f"{adapter}: could not be unpacked: {error}.") from None
        yield _checked(Path(folder), adapter)


def locate(adapter: str | os.PathLike[str], *, subfolder: str | None = None, **hub_options: Any) -> Path:
    """The folder of an adapter given as a folder, `org/site` or `org/site@revision`. The keywords are `pull`'s."""
    path = Path(adapter).expanduser()
    if path.is_dir():
        return _checked(path / (subfolder or ""), adapter)
    if path.is_file():
        raise AlfSurgError(f"{adapter}: is a file. An adapter is a folder, or a zip, with {CONFIG} and {WEIGHTS}.")
    if not hub_id(adapter):
        raise AlfSurgError(f"{adapter}: no such adapter folder, and not a Hub id such as `hospital/my-site`.")
    if path.parent.is_dir() and "@" not in path.name and not hub_options.get("revision"):  # its name stays here
        raise AlfSurgError(f"{adapter}: no such adapter folder. For the one on the Hub, write `{adapter}@main`.")
    with plain_errors(adapter):
        return pull(str(adapter), subfolder=subfolder, **hub_options)


def hub_id(text: object) -> re.Match[str] | None:
    """The `repo` and `revision` in a Hub id or in the address of its page, if the text is either."""
    return HUB_ID.fullmatch(str(text).strip().removeprefix(PAGE_PREFIX).removesuffix("/"))


def pull(
    adapter: str,
    *,
    revision: str | None = None,
    token: str | bool | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    local_files_only: bool = False,
    force_download: bool = False,
    subfolder: str | None = None,
) -> Path:
    """Fetch an adapter's config and weights, and nothing else. If the Hub gives no answer, a cached copy serves."""
    if not (named := hub_id(adapter)):
        raise AlfSurgError(f"{adapter}: is not a Hub id such as `hospital/my-site`.")
    if named["revision"] and revision and named["revision"] != revision:
        raise AlfSurgError(f"{adapter}: names one revision, but `revision={revision!r}` names another.")
    repo, revision = named["repo"], named["revision"] or revision
    cache = None if cache_dir is None else Path(cache_dir)
    config = Path(subfolder or "", CONFIG).as_posix()
    if not local_files_only:
        cached = not force_download and isinstance(try_to_load_from_cache(repo, config, cache, revision), str)
        local_files_only = not _ask_hub(repo, revision, token, config, cached)
    options: dict[str, Any] = {"token": token, "local_files_only": local_files_only, "force_download": force_download}
    download = partial(hf_hub_download, repo, cache_dir=cache, **options)
    folder = Path(str(download(config, revision=revision))).parent
    weights = weight_files(read_config(folder, adapter), adapter)
    commit = (folder / CONFIG).parents[config.count("/")].name  # the cache names a snapshot after its commit
    for name in weights:
        download(Path(subfolder or "", name).as_posix(), revision=commit)
    return folder


def read_config(folder: Path, name: object) -> dict[str, Any]:
    """An adapter's config as plain data. `name` is what the user calls the adapter."""
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        _check_depth(config)
    except (OSError, ValueError, RecursionError) as error:
        raise AlfSurgError(f"{name}: not an adapter; its {CONFIG} is missing or damaged.") from error
    if not isinstance(config, dict) or config.get("model_type") != MODEL_TYPE:
        raise AlfSurgError(f"{name}: not an adapter; its {CONFIG} describes another kind of model.")
    return config


def weight_files(config: dict[str, Any], name: object) -> dict[str, str]:
    """The checksum of each file of an adapter's weights: one, or shards and their index."""
    listed = config.get("weights_sha256", "")
    files = listed if isinstance(listed, dict) and listed else {WEIGHTS: listed}
    if not all(map(WEIGHT_FILE.fullmatch, files)):
        raise AlfSurgError(f"{name}: the adapter is damaged; its {CONFIG} lists files that are not weights.")
    return files


def _unpack(path: Path, folder: Path) -> None:
    """Take the config and the weights, from whichever folder of the archive holds them, and nothing else."""
    with zipfile.ZipFile(path) as archive:
        named = [(Path(member.filename).name, member) for member in archive.infolist()]
        wanted = [(name, member) for name, member in named if name == CONFIG or WEIGHT_FILE.fullmatch(name)]
        if len(dict(wanted)) < len(wanted):
            raise ValueError("it holds several adapters")
        if sum(member.file_size for _, member in wanted) > MAX_BYTES or len(wanted) > MAX_FILES:
            raise ValueError(f"an adapter has at most {MAX_BYTES // 10**6} MB, in {MAX_FILES} files")
        for name, member in wanted:
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack without bound
                raise ValueError("it is compressed in an unusual way")
            with archive.open(member) as file:
                (folder / name).write_bytes(file.read(member.file_size))


def _checked(folder: Path, name: object) -> Path:
    for file in weight_files(read_config(folder, name), name):
        if not (folder / file).is_file():
            raise AlfSurgError(f"{name}: not a whole adapter; it has no {file}.")
    return folder


def _ask_hub(repo: str, revision: str | None, token: str | bool | None, config: str, cached: bool) -> bool:
    """Whether the Hub answers. One request without retries, so that a fault shows in seconds and not in minutes."""
    try:
        timeout = constants.HF_HUB_ETAG_TIMEOUT
        info = HfApi().model_info(repo, revision=revision, token=token, timeout=timeout, files_metadata=True)
    except Exception as error:
        if cached and is_outage(error):
            return False
        raise
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
    weights = [size for file, size in sizes.items() if WEIGHT_FILE.fullmatch(file.removeprefix(config[: -len(CONFIG)]))]
    if sizes and not (config in sizes and weights):
        raise AlfSurgError(f"{repo}: not an adapter; it has no {WEIGHTS if config in sizes else config}.")
    if sizes.get(config, 0) + sum(weights) > MAX_BYTES:
        raise AlfSurgError(f"{repo}: not an adapter; it is larger than {MAX_BYTES // 10**6} MB.")
    return True


def _check_depth(value: object, left: int = 32) -> None:
    """What copies or prints a config would run out of stack long before the parser does."""
    if not left:
        raise RecursionError
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_depth(inner, left - 1)
