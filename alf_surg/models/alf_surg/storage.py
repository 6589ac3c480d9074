"""How an adapter is initialised, saved, checked and shared."""

import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any, Self

from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from torch import nn
from transformers import PreTrainedModel

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.hub.card import render_card
from alf_surg.hub.pull import CONFIG, WEIGHTS, locate, read_config
from alf_surg.hub.push import push_adapter
from alf_surg.models.alf_surg.configuration import FORMAT_VERSION, AlfSurgConfig
from alf_surg.models.files import HUB_OPTIONS, has_users_readme, load_strictly, saving


class AlfSurgPreTrainedModel(PreTrainedModel):
    config: AlfSurgConfig

    def _init_weights(self, module: nn.Module) -> None:
        if callable(reset := getattr(module, "reset_parameters", None)):
            reset()

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **options: Any) -> None:
        """Write `config.json`, `model.safetensors` and a card. `push_to_hub=True` then shares them, privately."""
        push = options.pop("push_to_hub", False)
        with saving(save_directory) as draft:
            super().save_pretrained(draft, *args, **options)
            if not (draft / WEIGHTS).exists():  # another process is the one that writes
                return
            self.config.weights_sha256 = _sha256(draft / WEIGHTS)
            self.config.save_pretrained(draft)
            if not has_users_readme(save_directory):
                (draft / "README.md").write_text(render_card(self.config.to_dict()), encoding="utf-8")
            weights = Path(save_directory, WEIGHTS)
            if weights.exists() and _sha256(weights) != self.config.weights_sha256:
                warn(f"{save_directory}: the adapter that was there is replaced.")
        if push:
            repo_id = options.get("repo_id") or Path(save_directory).name
            push_adapter(save_directory, repo_id, private=options.get("private"), token=options.get("token"))

    def push_to_hub(  # type: ignore[override]
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: str | bool | None = None,
        commit_message: str | None = None,
    ) -> str:
        """Upload the adapter with its card, and return its address. Only `private=False` makes it public."""
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return push_adapter(folder, repo_id, private=private, token=token, commit_message=commit_message)

    @classmethod
    def from_pretrained(  # type: ignore[override]
        cls, pretrained_model_name_or_path: str | os.PathLike[str], **options: Any
    ) -> Self:
        """Load a folder, `org/site` or `org/site@revision`. A damaged or newer adapter is refused."""
        name = pretrained_model_name_or_path
        folder = locate(name, **{key: options.pop(key) for key in HUB_OPTIONS if key in options})
        _check_files(folder, name)
        try:
            return load_strictly(super().from_pretrained, folder, **options)
        except (StrictDataclassError, SafetensorError, OSError, ValueError, AlfSurgError) as error:
            raise AlfSurgError(f"{name}: the adapter is damaged. {' '.join(str(error).split())}") from error


def _check_files(folder: Path, name: object) -> None:
    config = read_config(folder, name)
    version = config.get("format_version")
    if not isinstance(version, int):
        raise AlfSurgError(f"{name}: the adapter is damaged; its {CONFIG} has no format version.")
    if version > FORMAT_VERSION:
        raise AlfSurgError(
            f"{name}: the adapter has format {version}, newer than the {FORMAT_VERSION} read here. Upgrade alf-surg."
        )
    if config.get("weights_sha256") != _sha256(folder / WEIGHTS):
        raise AlfSurgError(f"{name}: the adapter is damaged; its {WEIGHTS} has changed since it was saved.")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
