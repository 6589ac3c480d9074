"""The files of a Space: the app, this package and the owner's settings."""

import os
import re
import shutil
from importlib import metadata
from pathlib import Path
from typing import Literal, Self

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
        for source in PACKAGE.rglob("*"):
            if source.suffix in SOURCE_SUFFIXES:
                copy = draft / source.relative_to(PACKAGE.parent)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
        for name, text in front_files(settings).items():
            (draft / name).write_text(text, encoding="utf-8")


def front_files(settings: SpaceSettings) -> dict[str, str]:
    """The files beside the package, by name. Libraries are pinned to the versions that run here."""
    needed = [re.split(r"[^\w.-]", line)[0] for line in metadata.requires("alf-surg") or () if "extra ==" not in line]
    versions = {name: metadata.version(name).partition("+")[0] for name in needed}
    return {
        "README.md": (TEMPLATES / "README.md").read_text(encoding="utf-8").format(gradio=versions["gradio"]),
        "app.py": (TEMPLATES / "app.txt").read_text(encoding="utf-8"),
        "requirements.txt": "".join(f"{name}=={version}\n" for name, version in versions.items()),
        SETTINGS: settings.model_dump_json(indent=2) + "\n",
    }
