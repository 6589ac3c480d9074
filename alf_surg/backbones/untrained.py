"""A backbone with random weights, for tests, benchmarks and demos that may download nothing."""

import os
import string
from pathlib import Path
from typing import Literal

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast, SiglipConfig, SiglipImageProcessorPil, SiglipModel

from alf_surg.core.atomic import atomic_path
from alf_surg.pretrained import quietly

_TOWERS = {
    "tiny": {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2},
    "base": {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12},
}
_SIDES = {"tiny": 64, "base": 224}
_PAD, _END, _UNKNOWN = _SPECIAL = ("<pad>", "</s>", "<unk>")


def save_untrained(folder: str | os.PathLike[str], size: Literal["tiny", "base"] = "tiny") -> Path:
    """Save a SigLIP that is the same every time. `base` has the shape of SigLIP B/16's image tower, and its cost."""
    tokenizer, side = _spelling_tokenizer(), _SIDES[size]
    text = {"vocab_size": len(tokenizer), "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": None}
    with quietly(), torch.random.fork_rng(devices=[]), atomic_path(folder) as draft:
        config = SiglipConfig(
            text_config=_TOWERS[size] | text | {"num_hidden_layers": 2},
            vision_config=_TOWERS[size] | {"image_size": side, "patch_size": 16},
        )
        torch.default_generator.manual_seed(0)
        SiglipModel(config).save_pretrained(draft)
        SiglipImageProcessorPil(size={"height": side, "width": side}).save_pretrained(draft)
        tokenizer.save_pretrained(draft)
    return Path(folder)


def _spelling_tokenizer() -> PreTrainedTokenizerFast:
    """Letters, and pairs of them inside a word, so that any text has tokens."""
    letters = string.ascii_lowercase + string.digits
    pairs = [first + second for first in string.ascii_lowercase for second in string.ascii_lowercase]
    pieces = [*_SPECIAL, *letters, *pairs, *(f"##{piece}" for piece in (*letters, *pairs))]
    tokenizer = Tokenizer(models.WordPiece({piece: index for index, piece in enumerate(pieces)}, unk_token=_UNKNOWN))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(f"$A {_END}", special_tokens=[(_END, 1)])
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token=_PAD, eos_token=_END, unk_token=_UNKNOWN, model_input_names=["input_ids"]
    )
