"""Small random models of each kind that a backbone may be."""

import string
import zipfile

import pytest
import torch
import transformers as hf
from huggingface_hub import try_to_load_from_cache

from alf_surg.backbones.untrained import save_untrained

TOWER = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
VISION = TOWER | {"image_size": 64, "patch_size": 16}
CROPPED = {"size": {"shortest_edge": 72}, "crop_size": {"height": 64, "width": 64}}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "hook", "Hook", "##s", *string.ascii_lowercase]
WORDS += [f"##{letter}" for letter in string.ascii_lowercase if letter != "s"]
KINDS = ("siglip", "clip", "dinov2", "vit-classifier", "resnet", "convnext")


def cached_repo(repo):
    """The id of a real model, if it has been downloaded."""
    if not isinstance(try_to_load_from_cache(repo, "model.safetensors"), str):
        pytest.skip(f"{repo} is not in the Hub's cache")
    return repo


def shaken(model):
    """With no bias at zero, no scale at one and no statistic at its default, a term that is left out shows."""
    with torch.no_grad():
        for tensor in model.state_dict().values():
            if tensor.is_floating_point() and tensor.ndim == 1:
                tensor += 0.2 * torch.rand_like(tensor) - 0.1
    return model


def save_model(kind, folder):
    torch.manual_seed(0)
    if kind in ("siglip", "clip"):
        save_untrained(folder)
    model, processor = _MAKERS[kind](folder)
    shaken(model).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def _clip(folder):
    text = TOWER | {"vocab_size": 1500, "intermediate_size": 64, "eos_token_id": 1, "bos_token_id": 0}
    config = hf.CLIPConfig(text_config=text, vision_config=VISION | {"intermediate_size": 128}, projection_dim=24)
    return hf.CLIPModel(config), hf.CLIPImageProcessorPil(**CROPPED)


def _resnet(depths=(2, 1, 1, 1)):
    return hf.ResNetModel(hf.ResNetConfig(embedding_size=16, hidden_sizes=[64, 64, 128, 128], depths=list(depths)))


_MAKERS = {
    "siglip": lambda folder: (hf.AutoModel.from_pretrained(folder), hf.AutoImageProcessor.from_pretrained(folder)),
    "clip": _clip,
    "dinov2": lambda _: (hf.Dinov2Model(hf.Dinov2Config(**VISION)), hf.BitImageProcessorPil(**CROPPED)),
    "vit-classifier": lambda _: (
        hf.ViTForImageClassification(hf.ViTConfig(**VISION, intermediate_size=128)),
        hf.ViTImageProcessorPil(size={"height": 64, "width": 64}),
    ),
    "resnet": lambda _: (_resnet(), hf.ConvNextImageProcessorPil(size={"shortest_edge": 64})),
    "convnext": lambda _: (
        hf.ConvNextModel(hf.ConvNextConfig(hidden_sizes=[16, 16, 32, 32], depths=[1, 1, 1, 1])),
        hf.ConvNextImageProcessorPil(size={"shortest_edge": 64}),
    ),
}


def small_bert():
    sizes = {"hidden_size": 64, "num_hidden_layers": 5, "num_attention_heads": 1, "intermediate_size": 64}
    return shaken(hf.BertModel(hf.BertConfig(vocab_size=len(WORDS), **sizes))).eval()


def small_torchvision_resnet():
    """A state dict with torchvision's names, built from them and not through the converter's table."""
    weights = {}

    def add(conv, norm, inputs, outputs, side):
        weights[f"{conv}.weight"] = torch.randn(outputs, inputs, side, side) * (inputs * side**2) ** -0.5
        weights.update({f"{norm}.{key}": value for key, value in torch.nn.BatchNorm2d(outputs).state_dict().items()})

    add("conv1", "bn1", 3, 16, 7)
    for stage, (inputs, width) in enumerate([(16, 32), (32, 64), (64, 64), (64, 128)], start=1):
        block, inner = f"layer{stage}.0", width // 4
        for step, sizes in enumerate([(inputs, inner, 1), (inner, inner, 3), (inner, width, 1)], start=1):
            add(f"{block}.conv{step}", f"{block}.bn{step}", *sizes)
        add(f"{block}.downsample.0", f"{block}.downsample.1", inputs, width, 1)
    return weights


def official_checkpoint(resnet, bert):
    """The layout of the SurgVLP family's releases."""
    width = len(resnet["layer4.0.conv3.weight"])
    projection = torch.nn.Linear(width, bert.config.hidden_size)
    return {
        **{f"backbone_img.model.{key}": value for key, value in resnet.items() if not key.startswith("fc.")},
        **{f"backbone_img.global_embedder.{key}": value for key, value in projection.state_dict().items()},
        **{f"backbone_text.model.{key}": value for key, value in bert.state_dict().items()},
        "backbone_text.model.embeddings.position_ids": torch.arange(512)[None],
    }


def save_release(folder, checkpoint=None, name="PeskaVLP"):
    """The `.pth` and the zip of it, with a vocabulary beside them."""
    torch.manual_seed(0)
    torch.save(checkpoint or official_checkpoint(small_torchvision_resnet(), small_bert()), folder / f"{name}.pth")
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
        archive.writestr(f"__MACOSX/._{name}.pth", "")
        archive.write(folder / f"{name}.pth", f"{name}.pth")
    return folder / f"{name}.zip"
