"""SurgVLP, HecVL and PeskaVLP: a ResNet-50 and a clinical BERT. The three differ in their weights alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from jaxtyping import Float
from safetensors.torch import load_file
from torch import Tensor, nn

from alf_surg.backbones.backbone import Backbone
from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.backbones.pretrained import NO_KERNELS, loading
from alf_surg.hub.errors import plain_errors

TEXT_LENGTH = 77
POOLED_LAYERS = 4
VOCABULARY = ("google-bert/bert-base-cased", "cd5ef92a9fb2f889e972770a36d4ed042daf221e")
"""The checkpoints hold no vocabulary. Their Bio_ClinicalBERT descends from this model, and keeps its word pieces."""


class SurgVlpImageTower(nn.Module):
    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__()
        self.resnet = transformers.ResNetModel(transformers.ResNetConfig(**settings["image"]))
        self.projection = nn.Linear(settings["image"]["hidden_sizes"][-1], settings["dim"])

    def forward(self, pixels: Float[Tensor, "batch 3 height width"]) -> Float[Tensor, "batch dim"]:
        return self.projection(self.resnet(pixels).pooler_output.flatten(1))


class SurgVlpTextTower(nn.Module):
    """The original sums word pieces into words, averages over 77 slots and sums four layers. This is the same sum."""

    def __init__(self, bert: Any, vocabulary: Path) -> None:
        super().__init__()
        self.bert = bert
        # The vocabulary is cased, yet the models were trained on lower-cased text.
        self.tokenizer = transformers.BertTokenizer(str(vocabulary), do_lower_case=True)

    def forward(self, texts: Sequence[str]) -> Float[Tensor, "texts dim"]:
        tokens = self.tokenizer(list(texts), padding=True, truncation=True, max_length=TEXT_LENGTH, return_tensors="pt")
        tokens = tokens.to(self.bert.device)
        layers = self.bert(**tokens, output_hidden_states=True).hidden_states[-POOLED_LAYERS:]
        return (torch.stack(layers).sum(0) * tokens["attention_mask"][..., None]).sum(1) / TEXT_LENGTH


def bare_bert(settings: Mapping[str, Any]) -> Any:
    return transformers.BertModel(transformers.BertConfig(**settings["text"]), add_pooling_layer=False)


class SurgVlpBackbone(Backbone):
    """Reads a folder that `surgvlp_conversion` wrote."""

    @property
    def has_text(self) -> bool:
        return True

    @property
    def dim(self) -> int:
        return self.settings["dim"]

    @property
    def preprocessing(self) -> Preprocessing:
        """The authors' own. It keeps the middle 22% of the frame, so there are no margins to cut."""
        return Preprocessing(resize=(360, 640), crop=(224, 224), interpolation="bilinear", cut_margins=False)

    def load_image_tower(self) -> nn.Module:
        with torch.device("meta"):
            tower = SurgVlpImageTower(self.settings)
        with loading(self.folder, "weights"):
            tower.load_state_dict(load_file(self.folder / "image.safetensors"), assign=True)
        return tower.float().eval()

    def load_text_tower(self) -> nn.Module:
        vocabulary = self._vocabulary()
        with loading(self.folder, "text tower"):
            bert = transformers.BertModel.from_pretrained(
                None,
                config=transformers.BertConfig(**self.settings["text"]),
                state_dict=load_file(self.folder / "text.safetensors"),
                add_pooling_layer=False,
                dtype=torch.float32,
                **NO_KERNELS,
            )
            return SurgVlpTextTower(bert, vocabulary).eval()

    def _vocabulary(self) -> Path:
        if (own := self.folder / "vocab.txt").is_file():
            return own
        repo, commit = VOCABULARY
        with plain_errors(f"{repo} (for its vocab.txt, which may also be put beside the checkpoint)"):
            return Path(str(hf_hub_download(repo, "vocab.txt", revision=commit)))
