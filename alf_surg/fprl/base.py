"""How an FPRL model is saved, checked and shared."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError
from alf_surg.hub.card import as_text
from alf_surg.hub.errors import plain_errors
from alf_surg.hub.pull import hub_id
from alf_surg.hub.push import push_folder
from alf_surg.models.fprl.configuration import FORMAT_VERSION, MambaEncoderConfig
from alf_surg.pretrained import HUB_OPTIONS, has_users_readme, load_strictly, quietly, saving

Source = str | os.PathLike[str]
"""A folder, a Hub id or `id@revision`."""
CARD = """\
---
library_name: alf-surg
tags: [fprl, mamba, endoscopy]
---

# {architecture}

A Mamba video model of {parameters:,} parameters from alf-surg, which implements FPRL (arXiv:2603.25778).
It is for research, and is no medical device. Its weights may reflect the video that it was trained on.

```python
from alf_surg import {architecture}

model = {architecture}.from_pretrained("{repo_id}")
```

| setting | value |
|---|---|
{rows}
"""


class FprlPreTrainedModel(PreTrainedModel):
    config: MambaEncoderConfig
    main_input_name = "pixel_values"

    def initialize_weights(self) -> None:
        """Nothing to do: constructors initialise, and a file with a tensor missing is refused."""

    def save_pretrained(self, save_directory: Source, *args: Any, **options: Any) -> None:
        """Write `config.json`, `model.safetensors` and a card. `push_to_hub=True` then shares them, privately."""
        push = options.pop("push_to_hub", False)
        with saving(save_directory) as draft:
            super().save_pretrained(draft, *args, **options)
            if not has_users_readme(save_directory):
                self._write_card(draft)
        if push:
            repo_id = options.get("repo_id") or Path(save_directory).name
            self.push_to_hub(repo_id, private=options.get("private"), token=options.get("token"))

    def push_to_hub(self, repo_id: str, **options: Any) -> str:
        """Upload config, weights and card, and return the address. Only `private=False` makes them public."""
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            self._write_card(Path(folder), repo_id)
            return push_folder(folder, repo_id, **options)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Source, **options: Any) -> Self:  # type: ignore[override]
        """Load a folder or a Hub id. A damaged or newer model, or one of another kind, is refused."""
        name = pretrained_model_name_or_path
        config = read_config(name, **{key: options[key] for key in HUB_OPTIONS if key in options})
        if config.get("model_type") != cls.config_class.model_type:  # type: ignore[union-attr]
            raise AlfSurgError(f"{name}: holds another kind of model than {cls.__name__}.")
        if config.get("format_version") != FORMAT_VERSION:
            raise AlfSurgError(f"{name}: has format {config.get('format_version')}, which needs a newer alf-surg.")
        with loading(name) as (location, revision):
            # With kernels, transformers may fetch code from the Hub once the model is on a GPU.
            return load_strictly(super().from_pretrained, location, **{"use_kernels": False} | revision | options)

    def _write_card(self, folder: Path, repo_id: str = "this-folder") -> None:
        sizes = ("image_size", "patch_size", "hidden_size", "num_hidden_layers")
        facts = {name: getattr(self.config, name) for name in sizes} | self.config.history
        rows = "\n".join(f"| {as_text(name)} | {as_text(str(value))} |" for name, value in facts.items())
        fields = {"architecture": type(self).__name__, "parameters": self.num_parameters(), "repo_id": repo_id}
        write_text(folder / "README.md", CARD.format(**fields, rows=rows))


MODELS: dict[str, type[FprlPreTrainedModel]] = {}
"""By their configs' `model_type`."""
Model = TypeVar("Model", bound=FprlPreTrainedModel)


def registered(model: type[Model]) -> type[Model]:
    """Make a model known here and to transformers' Auto classes."""
    assert model.config_class is not None
    MODELS[model.config_class.model_type] = model
    AutoConfig.register(model.config_class.model_type, model.config_class)
    AutoModel.register(model.config_class, model)
    return model


def read_config(source: Source, **hub_options: Any) -> dict[str, Any]:
    """Any model's config, as plain data."""
    with loading(source) as (location, revision):
        config, _ = PreTrainedConfig.get_config_dict(location, **revision | hub_options)
    if not config:
        raise AlfSurgError(f"{source}: not a model; it has no config.json.")
    return config


@contextmanager
def loading(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the place and the `revision` keyword for transformers to load from, and make its faults plain."""
    named = None if Path(source).is_dir() else hub_id(source)
    if not named and not Path(source).is_dir():
        raise AlfSurgError(f"{source}: no such model folder, and not a Hub id.")
    try:
        with plain_errors(source), quietly():
            yield (named["repo"], {"revision": named["revision"] or "main"}) if named else (str(source), {})
    except (StrictDataclassError, SafetensorError, OSError, ValueError) as error:
        raise AlfSurgError(f"{source}: could not be loaded. {' '.join(str(error).split())}") from error
