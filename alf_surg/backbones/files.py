"""Which files of a folder or a repository make up a backbone."""

from collections.abc import Iterable
from fnmatch import fnmatch

_SETTINGS = ("config.json", "preprocessor_config.json", "processor_config.json")
_TOKENIZER = ("tokenizer*", "special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model")
_SAFE_WEIGHTS = ("model.safetensors", "model-*.safetensors", "model.safetensors.index.json")
_OLD_WEIGHTS = ("pytorch_model.bin", "pytorch_model-*.bin", "pytorch_model.bin.index.json")


def weight_files(names: Iterable[str]) -> list[str]:
    """Safetensors, if there are any. Otherwise torch's own format, of which only tensors are ever read."""
    names = list(names)
    return _matching(names, _SAFE_WEIGHTS) or _matching(names, _OLD_WEIGHTS)


def backbone_files(names: Iterable[str]) -> list[str]:
    """Everything that an embedding depends on."""
    names = list(names)
    return _matching(names, _SETTINGS + _TOKENIZER) + weight_files(names)


def _matching(names: list[str], patterns: tuple[str, ...]) -> list[str]:
    return sorted(name for name in names if "/" not in name and any(fnmatch(name, pattern) for pattern in patterns))
