"""The blocks of a vision transformer, for one frame at a time. Their arithmetic is that of transformers' own."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from alf_surg.embedding.fast.linear import ROTATED, Activation, Linear

Tokens = Float[Tensor, "1 tokens width"]
MakeLinear = Callable[[Tensor, Tensor, torch.dtype], Linear]


class Parts(NamedTuple):
    """What a kind of block calls its parts."""

    first_norm: str
    attention: str
    attention_output: str
    second_norm: str


BLOCKS = {
    "SiglipEncoderLayer": Parts("layer_norm1", "self_attn", "out_proj", "layer_norm2"),
    "CLIPEncoderLayer": Parts("layer_norm1", "self_attn", "out_proj", "layer_norm2"),
    "Dinov2Layer": Parts("norm1", "attention", "o_proj", "norm2"),
    "ViTLayer": Parts("layernorm_before", "attention", "o_proj", "layernorm_after"),
}
# Each with the factor on its input: quick GELU is swish(1.702 x) / 1.702.
ACTIVATIONS = {
    "GELUTanh": (Activation("gelu", "tanh"), 1.0),
    "GELUActivation": (Activation("gelu", "none"), 1.0),
    "QuickGELUActivation": (Activation("swish"), 1.702),
}


def is_known_block(module: Any) -> bool:
    activation = getattr(getattr(module, "mlp", None), "activation_fn", None)
    known = type(module).__name__ in BLOCKS and type(activation).__name__ in ACTIVATIONS
    return known and all(width % ROTATED == 0 for width in module.mlp.fc1.weight.shape)


class FastBlock(nn.Module):
    """Attention, then a feed-forward layer. The sum that runs through the blocks stays in fp32."""

    def __init__(self, block: Any, linear: MakeLinear, attention_dtype: torch.dtype) -> None:
        super().__init__()
        parts = BLOCKS[type(block).__name__]
        attention = getattr(block, parts.attention)
        self.first_norm, self.second_norm = getattr(block, parts.first_norm), getattr(block, parts.second_norm)
        self.head_width = attention.head_dim
        self.activation, factor = ACTIVATIONS[type(block.mlp.activation_fn).__name__]
        # Constant factors go into the weights. The keys' bias adds the same to all of a query's scores, so it goes.
        query, key = _scaled(attention.q_proj, self.head_width**-0.5), _scaled(attention.k_proj)
        value = _scaled(attention.v_proj)
        weight, bias = torch.cat([query[0], key[0], value[0]]), torch.cat([query[1], 0 * key[1], value[1]])
        self.project = linear(weight, bias, attention_dtype)
        self.merge = linear(*_scaled(getattr(attention, parts.attention_output), _gain(block, 1)), torch.float32)
        self.widen = linear(*_scaled(block.mlp.fc1, factor), torch.float32)
        weight, bias = _scaled(block.mlp.fc2, _gain(block, 2))
        self.narrow = linear(weight if factor == 1 else weight / factor, bias, torch.float32)

    def forward(self, frame: Tokens, *_: Any, **__: Any) -> Tokens:
        tokens = frame.squeeze(0).clone(memory_format=torch.contiguous_format)
        self.merge.add_to(tokens, self._attend(self.project(self.first_norm(tokens))))
        self.narrow.add_to(tokens, self.widen(self.second_norm(tokens), self.activation))
        return tokens[None]

    def _attend(self, projected: Float[Tensor, "tokens 3*width"]) -> Float[Tensor, "tokens width"]:
        query, key, value = projected.view(len(projected), 3, -1, self.head_width).permute(1, 2, 0, 3)
        if projected.dtype == torch.bfloat16:  # at these sizes twice as fast as the fused kernel
            heads = (query @ key.mT).softmax(-1) @ value
        else:
            heads = scaled_dot_product_attention(query[None], key[None], value[None], scale=1.0)[0]
        return heads.transpose(0, 1).flatten(1)


class ProbeAttention(nn.Module):
    """SigLIP's pooling, in which one learnt query attends to all tokens.

    Turning that query back through the keys' weights, and pooling before the values' weights, gives the same sums
    without projecting every token.
    """

    def __init__(self, head: Any) -> None:
        super().__init__()
        attention = head.attention
        query, key, value = attention.in_proj_weight.unflatten(0, (3, attention.num_heads, -1))
        query_bias, _, value_bias = attention.in_proj_bias.unflatten(0, (3, attention.num_heads, -1))
        probe = (query @ head.probe.flatten() + query_bias) * attention.head_dim**-0.5
        self.directions = torch.einsum("hd,hdw->hw", probe, key)
        self.value, self.value_bias = nn.Parameter(value, False), nn.Parameter(value_bias, False)
        self.output = attention.out_proj

    def forward(self, probe: Tensor, frame: Tokens, _: Tokens) -> tuple[Float[Tensor, "1 1 width"]]:
        tokens = frame.squeeze(0)
        pooled = (self.directions @ tokens.T).softmax(-1) @ tokens
        heads = (self.value * pooled[:, None]).sum(-1) + self.value_bias
        return (self.output(heads.view(1, 1, -1)),)


def _gain(block: Any, number: int) -> Tensor | float:
    """DINOv2's learnt factor on a branch."""
    return getattr(getattr(block, f"layer_scale{number}", None), "lambda1", 1.0)


def _scaled(layer: nn.Linear, factor: Tensor | float = 1.0) -> tuple[Tensor, Tensor]:
    bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias
    if isinstance(factor, float) and factor == 1:
        return layer.weight, bias
    return layer.weight * torch.as_tensor(factor)[..., None], bias * factor
