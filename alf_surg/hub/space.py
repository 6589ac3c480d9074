"""The files of a Space: the app, this package as a wheel, and the owner's settings."""

import os
from base64 import urlsafe_b64encode
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Literal, Self
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from alf_surg.core.atomic import atomic_path
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import DEFAULT_BACKBONE

PACKAGE = Path(__file__).parents[1]
TEMPLATES = Path(__file__).with_name("templates") / "space"
SETTINGS = "settings.json"
SOURCE_SUFFIXES = {".py", ".pyi", ".typed", ".yaml", ".md", ".html", ".css", ".js", ".svg", ".txt", ".json"}


class SpaceSettings(BaseModel):
    """What a Space's owner allows its visitors."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: Literal[1] = 1
    backbones: tuple[str, ...] = Field(default=(DEFAULT_BACKBONE,), min_length=1)
    """The only ones that it loads."""
    adapters: tuple[str, ...] = ()
    """Public Hub ids to offer. Visitors may name others."""
    megabytes: PositiveFloat = 500
    """The size of one upload."""
    minutes: PositiveFloat = 60
    """The length of one visitor's recordings together."""
    frames: PositiveInt = 3600
    """How many frames one job may embed."""
    recordings: PositiveInt = 8
    queue: PositiveInt = 12
    idle_minutes: PositiveFloat = 30
    """After so long without a request, a visitor's files are deleted."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls.model_validate_json(Path(path).read_bytes())
        except (OSError, ValidationError) as error:
            raise AlfSurgError(f"{path}: not a Space's settings: {' '.join(str(error).split())}") from None


def assemble(folder: str | os.PathLike[str], settings: SpaceSettings) -> None:
    """Write a whole Space into a folder."""
    with atomic_path(folder) as draft:
        draft.mkdir()
        _write_wheel(draft)
        for name, text in front_files(settings).items():
            (draft / name).write_text(text, encoding="utf-8")


def front_files(settings: SpaceSettings) -> dict[str, str]:
    """The files beside the wheel. Only Gradio is pinned: Spaces adds libraries of its own, which limit ours."""
    needed = [line for line in metadata.requires("alf-surg") or () if "extra ==" not in line]
    return {
        "README.md": (TEMPLATES / "README.md").read_text(encoding="utf-8").format(gradio=metadata.version("gradio")),
        "app.py": (TEMPLATES / "app.txt").read_text(encoding="utf-8"),
        "requirements.txt": "".join(f"{line}\n" for line in needed),
        SETTINGS: settings.model_dump_json(indent=2) + "\n",
    }


def _write_wheel(folder: Path) -> None:
    """Pack the running package again. An installed copy has no `pyproject.toml` to build from."""
    installed = metadata.distribution("alf-surg")
    name = f"alf_surg-{installed.version}"
    sources = sorted(path for path in PACKAGE.rglob("*") if path.suffix in SOURCE_SUFFIXES)
    files = {path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes() for path in sources}
    for part in ("METADATA", "WHEEL", "entry_points.txt"):
        files[f"{name}.dist-info/{part}"] = (installed.read_text(part) or "").encode()
    digests = {path: urlsafe_b64encode(sha256(data).digest()).decode().rstrip("=") for path, data in files.items()}
    record = "".join(f"{path},sha256={digest},{len(files[path])}\n" for path, digest in digests.items())
    files[f"{name}.dist-info/RECORD"] = f"{record}{name}.dist-info/RECORD,,\n".encode()
    with ZipFile(folder / f"{name}-py3-none-any.whl", "w") as wheel:
        for path, data in files.items():
            wheel.writestr(ZipInfo(path), data, ZIP_DEFLATED)
