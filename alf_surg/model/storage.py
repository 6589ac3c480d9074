"""How an adapter is initialised, saved, checked and shared."""

import hashlib
import os
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import torch
from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from transformers import PreTrainedModel

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.hub.card import render_card
from alf_surg.hub.pull import CONFIG, WEIGHT_FILE, opened, read_config, weight_files
from alf_surg.hub.push import push_adapter
from alf_surg.model.configuration import FORMAT_VERSION, AlfSurgConfig
from alf_surg.model.migration import migrate_weights
from alf_surg.model.modules import UnknownModuleError, describe
from alf_surg.pretrained import HUB_OPTIONS, has_users_readme, load_strictly, saving

_COMMIT_OPTIONS = ("private", "token", "commit_message", "commit_description", "revision", "create_pr")
_DAMAGE = (StrictDataclassError, SafetensorError, OSError, ValueError, TypeError, LookupError, AttributeError)


class AlfSurgPreTrainedModel(PreTrainedModel):
    config: AlfSurgConfig

    @property
    def device(self) -> torch.device:
        return next(iter(self.state_dict().values()), torch.empty(0)).device

    @property
    def dtype(self) -> torch.dtype:
        return next(self.parameters(), torch.empty(0)).dtype

    def _init_weights(self, module: nn.Module) -> None:
        if callable(reset := getattr(module, "reset_parameters", None)):
            reset()

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **options: Any) -> None:
        """Write `config.json`, the weights and a card. `push_to_hub=True` then shares them, privately."""
        push, folder = options.pop("push_to_hub", False), Path(save_directory)
        self.config.modules, self.config.feature_spec = describe(self, self.config), asdict(self.config.features)
        with saving(folder) as draft:
            super().save_pretrained(draft, *args, **options)
            if not (weights := _checksums(draft)):  # another process is the one that writes
                return
            self.config.weights_sha256 = weights
            self.config.save_pretrained(draft)
            if not has_users_readme(folder):
                (draft / "README.md").write_text(render_card(self.config.to_dict()), encoding="utf-8")
            if (earlier := _checksums(folder)) and earlier != weights:
                warn(f"{save_directory}: the adapter that was there is replaced.")
        for name in earlier.keys() - weights.keys():
            (folder / name).unlink()
        if push:
            commit = {name: options[name] for name in _COMMIT_OPTIONS if name in options}
            push_adapter(folder, options.get("repo_id") or folder.name, **commit)

    def push_to_hub(  # type: ignore[override]
        self, repo_id: str, *, max_shard_size: int | str = "50GB", tags: list[str] | None = None, **commit: Any
    ) -> str:
        """Upload the adapter with its card, and return its address. Only `private=False` makes it public.

        The other keywords are transformers': `token`, `commit_message`, `commit_description`, `revision`, `create_pr`.
        """
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder, max_shard_size=max_shard_size)
            return push_adapter(folder, repo_id, tags=[*(self.model_tags or ()), *(tags or ())], **commit)

    @classmethod
    def from_pretrained(  # type: ignore[override]
        cls, pretrained_model_name_or_path: str | os.PathLike[str], **options: Any
    ) -> Self:
        """Load a folder, a zip of one, `org/site` or `org/site@revision`. A damaged or newer adapter is refused."""
        name = pretrained_model_name_or_path
        with opened(name, **{key: options.pop(key) for key in HUB_OPTIONS if key in options}) as folder:
            return cls._from_folder(folder, name, options)

    @classmethod
    def _from_folder(cls, folder: Path, name: object, options: dict[str, Any]) -> Self:
        stored = read_config(folder, name)
        if not isinstance(version := stored.get("format_version"), int):
            raise AlfSurgError(f"{name}: the adapter is damaged; its {CONFIG} has no format version.")
        if version > FORMAT_VERSION:
            raise AlfSurgError(
                f"{name}: the adapter has format {version}, newer than this alf-surg reads. Upgrade alf-surg."
            )
        try:
            config = options.pop("config", None) or AlfSurgConfig.from_dict(stored)
            weights = _read_weights(folder, weight_files(stored, name))
            weights = migrate_weights(weights, config, version)
            return load_strictly(super().from_pretrained, None, config=config, state_dict=weights, **options)
        except UnknownModuleError as error:
            raise AlfSurgError(f"{name}: {error}") from None
        except (*_DAMAGE, AlfSurgError) as error:
            raise AlfSurgError(f"{name}: the adapter is damaged. {' '.join(str(error).split())}") from error


def _read_weights(folder: Path, checksums: dict[str, str]) -> dict[str, torch.Tensor]:
    found = _checksums(folder)
    if changed := [name for name, checksum in checksums.items() if found.get(name) != checksum]:
        raise ValueError(f"Its {changed[0]} has changed since it was saved.")
    files = (load_file(folder / name) for name in checksums if name.endswith(".safetensors"))
    return {name: tensor for file in files for name, tensor in file.items()}


def _checksums(folder: Path) -> dict[str, str]:
    """Of the weights' files: one, or shards with their index."""
    paths = (path for path in sorted(folder.glob("model*")) if WEIGHT_FILE.fullmatch(path.name))
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
