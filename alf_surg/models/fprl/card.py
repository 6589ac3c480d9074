"""The model card of an FPRL model, made from its config alone."""

from collections.abc import Mapping
from typing import Any

from huggingface_hub import ModelCardData

from alf_surg.hub.card import as_text

SIZES = ("image_size", "patch_size", "hidden_size", "num_hidden_layers")
CARD = """\
---
{metadata}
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


def render_card(config: Mapping[str, Any], architecture: str, parameters: int, repo_id: str | None = None) -> str:
    facts = {name: config[name] for name in SIZES} | config["history"]
    return CARD.format(
        metadata=ModelCardData(library_name="alf-surg", tags=["fprl", "mamba", "endoscopy"]).to_yaml(),
        architecture=architecture,
        parameters=parameters,
        repo_id=repo_id or "this-folder",
        rows="\n".join(f"| {as_text(name)} | {as_text(str(value))} |" for name, value in facts.items()),
    )
