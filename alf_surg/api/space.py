"""Assemble the app as a Hugging Face Space, and upload it."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from alf_surg.core.errors import AlfSurgError
from alf_surg.hub.pull import hub_id
from alf_surg.hub.push import push_folder
from alf_surg.hub.space import SpaceSettings, assemble


def space(
    repo_id: str | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    backbones: Sequence[str] = (),
    adapters: Sequence[str] = (),
    settings: str | os.PathLike[str] | None = None,
    private: bool | None = None,
    token: str | None = None,
) -> str:
    """Upload a Space to `repo_id`, write it into `out`, or both. Returns its address, or else the folder.

    `settings` is an edited `settings.json`; `backbones` and `adapters` replace its lists.
    """
    if repo_id is None and out is None:
        raise AlfSurgError("Name the Space to upload to, such as hospital/phases, or a folder with --out.")
    if out is not None and Path(out).exists() and (Path(out).is_file() or any(Path(out).iterdir())):
        raise AlfSurgError(f"{out}: is not an empty folder. Name a new one for the Space.")
    chosen = SpaceSettings.load(settings) if settings else SpaceSettings()
    lists = {"backbones": tuple(backbones) or chosen.backbones, "adapters": tuple(adapters) or chosen.adapters}
    chosen = chosen.model_copy(update=lists)
    if repo_id is not None:
        _refuse_local_paths((*chosen.backbones, *chosen.adapters))
    if out is not None:
        assemble(out, chosen)
    if repo_id is None:
        return str(out)
    with tempfile.TemporaryDirectory() as folder:
        assemble(folder, chosen)
        return push_folder(
            folder, repo_id, private=private, token=token, repo_type="space", delete_patterns=["alf_surg*"]
        )


def _refuse_local_paths(names: Sequence[str]) -> None:
    for name in names:
        if Path(name).exists() or ("/" in name and not hub_id(name)):
            raise AlfSurgError(f"{name}: a Space cannot read this machine's files. Push it, and name its Hub id.")
