"""Surgical models that are published as `.pth` files: fetched, opened without running code, and converted once."""

import hashlib
import pickle
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import httpx2
import torch
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from tqdm import tqdm

from alf_surg.backbones.backbone import read_settings
from alf_surg.backbones.local import data_folder, remembered_hash
from alf_surg.core.atomic import atomic_path
from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.pin import BackbonePin
from alf_surg.hub.errors import plain_errors

LICENSE = "cc-by-nc-sa-4.0"
MAX_BYTES = 3 * 10**9
"""A release has 0.5 GB, and a training checkpoint with its optimiser three times that."""


class Release(NamedTuple):
    url: str
    revision: str | None = None
    """The hash of its `.pth`, where a third party has reported one."""


RELEASES = {
    "surgvlp": Release("https://seafile.unistra.fr/f/93757ace1bfc47248e1e/?dl=1"),
    "hecvl": Release("https://seafile.unistra.fr/f/3b9b9207068a4b03bc2a/?dl=1"),
    "peskavlp": Release(
        "https://seafile.unistra.fr/f/65a2b1bf113e428280d0/?dl=1",
        "sha256:d394be976dde11f7cf6014b903a29980099a802e7be8530906b07704c42149c8",
    ),
}
SURGENET_REPO = "rlpddejong/SurgeNetXL_DINOv1-v3"
SURGENET_FILES = {
    "surgenet": "DINOv2_ViTs14_size336_SurgeNetXL.pth",
    "surgenet-base": "DINOv2_ViTb14_size336_SurgeNetXL.pth",
    "surgenet-large": "DINOv2_ViTl14_size336_SurgeNetXL.pth",
}
NAMES = (*SURGENET_FILES, *RELEASES)
_NON_COMMERCIAL = "Its licence, CC BY-NC-SA 4.0, allows non-commercial research only."


def from_release(name: str) -> tuple[BackbonePin, Path]:
    """A release by its name. It is downloaded the first time."""
    if name in SURGENET_FILES:
        return from_file(_fetch_surgenet(name))
    archive = data_folder() / "downloads" / f"{name}.zip"
    if not archive.exists():
        _download(name, archive)
    pin, folder = from_file(archive)
    if RELEASES[name].revision not in (None, pin.revision):
        warn(f"{name}: its hash is not the one reported for this release. Its authors may have replaced the file.")
    return BackbonePin(name, pin.revision, LICENSE), folder


def from_file(path: Path) -> tuple[BackbonePin, Path]:
    """A release's zip, or the `.pth` in it. Both have the hash of the `.pth`."""
    revision = remembered_hash(path, [path], lambda: _hash(path))
    if not converted(revision):
        _convert(path, _folder(revision))
    if (vocabulary := path.with_name("vocab.txt")).is_file() and not (_folder(revision) / "vocab.txt").exists():
        with atomic_path(_folder(revision) / "vocab.txt") as draft:
            shutil.copyfile(vocabulary, draft)
    names = {name: name for name in RELEASES} | {Path(file).stem.lower(): name for name, file in SURGENET_FILES.items()}
    surgical = "surgenet" in path.stem.lower() or read_settings(_folder(revision))["model_type"] == "surgvlp"
    pin = BackbonePin(names.get(path.stem.lower(), "local"), revision, LICENSE if surgical else "unknown")
    return pin, _folder(revision)


def converted(revision: str) -> Path | None:
    """The folder that a checkpoint with this hash was converted into, if there is one."""
    return _folder(revision) if (_folder(revision) / "config.json").is_file() else None


def _convert(path: Path, folder: Path) -> None:
    from alf_surg.backbones import dinov2_conversion, surgvlp_conversion  # they import models, which takes seconds

    weights = _read_tensors(path)
    conversion = dinov2_conversion if isinstance(weights, dict) and "cls_token" in weights else surgvlp_conversion
    with atomic_path(folder) as draft:
        conversion.convert(weights, draft, path)


def _folder(revision: str) -> Path:
    return data_folder() / "converted" / hashlib.sha256(revision.encode()).hexdigest()[:32]


def _hash(path: Path) -> str:
    digest = hashlib.sha256()
    with _checkpoint(path) as file:
        while block := file.read(2**20):
            digest.update(block)
    return f"sha256:{digest.hexdigest()}"


def _read_tensors(path: Path) -> Any:
    with _checkpoint(path) as file, tempfile.TemporaryFile() as unpacked:
        shutil.copyfileobj(file, unpacked)  # torch jumps about in the file, which is slow inside a zip
        if zipfile.is_zipfile(unpacked):
            _check_size(path, zipfile.ZipFile(unpacked))
        unpacked.seek(0)
        try:
            return torch.load(unpacked, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError):
            raise AlfSurgError(
                f"{path}: not a checkpoint of plain tensors. It is damaged, or it names code, which is never run. "
                "A backbone in transformers' format is given as its folder."
            ) from None


@contextmanager
def _checkpoint(path: Path) -> Iterator[IO[bytes]]:
    """The `.pth`. That is a zip itself, and people rename the outer one, so the members tell which this is."""
    if path.stat().st_size > MAX_BYTES:
        raise AlfSurgError(f"{path}: larger than the {MAX_BYTES // 10**9} GB that a checkpoint may have.")
    if zipfile.is_zipfile(path):
        try:
            with zipfile.ZipFile(path) as archive:
                _check_size(path, archive)
                inner = [name for name in archive.namelist() if name.endswith(".pth") and "__MACOSX/" not in name]
                if len(inner) > 1:
                    raise AlfSurgError(f"{path}: holds {len(inner)} checkpoints. Unpack it and give one.")
                if inner:
                    with archive.open(inner[0]) as file:
                        yield file
                    return
        except (zipfile.BadZipFile, zlib.error) as error:
            raise AlfSurgError(f"{path}: a damaged zip file: {error}.") from None
    with path.open("rb") as file:
        yield file


def _check_size(path: Path, archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise AlfSurgError(f"{path}: unpacks to more than the {MAX_BYTES // 10**9} GB that a checkpoint may have.")


def _fetch_surgenet(name: str) -> Path:
    if isinstance(cached := try_to_load_from_cache(SURGENET_REPO, SURGENET_FILES[name]), str):
        return Path(cached)
    warn(f"Downloading {name}. {_NON_COMMERCIAL}")
    with plain_errors(f"{name} ({SURGENET_FILES[name]} in {SURGENET_REPO}, which may also be given as a file)"):
        return Path(str(hf_hub_download(SURGENET_REPO, SURGENET_FILES[name])))


def _download(name: str, target: Path) -> None:
    url = RELEASES[name].url
    by_hand = f"Download {url} yourself, and give the file as the backbone."
    if constants.HF_HUB_OFFLINE:
        raise AlfSurgError(f"{name}: is not on this machine, and offline mode is on. {by_hand}")
    warn(f"Downloading {name} (0.5 GB). {_NON_COMMERCIAL}")
    try:
        with atomic_path(target) as draft, httpx2.stream("GET", url, follow_redirects=True, timeout=30) as response:
            size = int(response.raise_for_status().headers.get("Content-Length", 0))
            with draft.open("wb") as file, tqdm.wrapattr(file, "write", size, desc=name, disable=None) as counted:
                for block in response.iter_bytes():
                    counted.write(block)
            if not zipfile.is_zipfile(draft):
                raise AlfSurgError(f"{name}: its address did not give a zip file. {by_hand}")
    except httpx2.HTTPError as error:
        raise AlfSurgError(f"{name}: could not be downloaded ({type(error).__name__}). {by_hand}") from error
