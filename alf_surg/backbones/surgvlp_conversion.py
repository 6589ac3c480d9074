"""From a SurgVLP-family state dict to safetensors with the key names of transformers' ResNet and BERT."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor

from alf_surg.backbones.surgvlp import SurgVlpImageTower, bare_bert
from alf_surg.core.errors import AlfSurgError

FORMAT_VERSION = 1
_HEAD_WIDTH = 64
_LAYER = {"conv": "convolution", "bn": "normalization", "0": "convolution", "1": "normalization"}


def convert(checkpoint: Any, folder: Path, source: Path) -> None:
    """Write `config.json`, `image.safetensors` and `text.safetensors`. Sizes are read off the tensors."""
    try:
        flat = {key.removeprefix("module."): value for key, value in checkpoint.get("state_dict", checkpoint).items()}
        image = {_image_key(key): value for key, value in _under("backbone_img.", flat).items() if ".fc." not in key}
        text = _under("backbone_text.model.", flat, but=("embeddings.position_ids", "pooler."))
        settings = {"image": _image_sizes(image), "text": _text_sizes(text), "dim": len(image["projection.weight"])}
        with torch.device("meta"):  # a strict load checks every name and shape
            SurgVlpImageTower(settings).load_state_dict(image, assign=True)
            bare_bert(settings).load_state_dict(text, assign=True)
    except (AttributeError, KeyError, ValueError, RuntimeError) as error:
        detail = " ".join(str(error).split())[:200]
        raise AlfSurgError(f"{source}: not a SurgVLP-family or SurgeNetDINO checkpoint ({detail}).") from error
    folder.mkdir()
    for name, weights in (("image", image), ("text", text)):
        save_file({key: value.contiguous() for key, value in weights.items()}, folder / f"{name}.safetensors")
    config = {"model_type": "surgvlp", "format_version": FORMAT_VERSION, **settings}
    (folder / "config.json").write_text(json.dumps(config, indent=2))


def _under(prefix: str, weights: Mapping[str, Tensor], but: tuple[str, ...] = ()) -> dict[str, Tensor]:
    inside = {key.removeprefix(prefix): value for key, value in weights.items() if key.startswith(prefix)}
    return {key: value for key, value in inside.items() if not key.startswith(but)}


def _image_key(key: str) -> str:
    """The name in `SurgVlpImageTower` of a tensor that is named as in torchvision."""
    if stem := re.fullmatch(r"model\.(conv|bn)1\.(\w+)", key):
        return f"resnet.embedder.embedder.{_LAYER[stem[1]]}.{stem[2]}"
    if inner := re.fullmatch(r"model\.layer(\d)\.(\d+)\.(?:(conv|bn)(\d)|downsample\.([01]))\.(\w+)", key):
        stage, block, kind, step, shortcut, tensor = inner.groups()
        layer = f"layer.{int(step) - 1}.{_LAYER[kind]}" if kind else f"shortcut.{_LAYER[shortcut]}"
        return f"resnet.encoder.stages.{int(stage) - 1}.layers.{block}.{layer}.{tensor}"
    return key.replace("global_embedder.", "projection.")


def _image_sizes(weights: Mapping[str, Tensor]) -> dict[str, Any]:
    stages = [f"resnet.encoder.stages.{stage}.layers." for stage in range(4)]
    return {
        "embedding_size": len(weights["resnet.embedder.embedder.convolution.weight"]),
        "hidden_sizes": [len(weights[f"{stage}0.layer.2.convolution.weight"]) for stage in stages],
        "depths": [_count(stage, weights) for stage in stages],
    }


def _text_sizes(weights: Mapping[str, Tensor]) -> dict[str, Any]:
    vocabulary, width = weights["embeddings.word_embeddings.weight"].shape
    return {
        "vocab_size": vocabulary,
        "hidden_size": width,
        "num_attention_heads": max(1, width // _HEAD_WIDTH),
        "num_hidden_layers": _count("encoder.layer.", weights),
        "intermediate_size": len(weights["encoder.layer.0.intermediate.dense.weight"]),
    }


def _count(prefix: str, keys: Iterable[str]) -> int:
    return len({key.removeprefix(prefix).partition(".")[0] for key in keys if key.startswith(prefix)})
