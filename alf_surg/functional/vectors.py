"""Unit vectors, and means that skip padding."""

import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor


def unit(vectors: Float[Tensor, "*any dim"]) -> Float[Tensor, "*any dim"]:
    """Scale to length one. A zero vector stays zero."""
    return F.normalize(vectors, dim=-1, eps=1e-6)


def dot(left: Float[Tensor, "... dim"], right: Float[Tensor, "... dim"]) -> Float[Tensor, "..."]:
    """The cosine of unit vectors, broadcast over the leading axes."""
    return (left * right).sum(-1)


def masked_mean(values: Float[Tensor, "... items"], mask: Bool[Tensor, "... items"]) -> Float[Tensor, "..."]:
    """The mean over the last axis of the values where `mask` is true; zero where it never is."""
    return (values * mask).sum(-1) / mask.sum(-1).clamp(min=1)
