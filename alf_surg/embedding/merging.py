"""A frame's patch tokens, merged into the few that the cache has room for."""

import torch
from jaxtyping import Float, Int, Int8
from torch import Tensor
from torch.nn.functional import normalize, one_hot

ROUNDS = 3

Tokens = Float[Tensor, "frames tokens width"]


def merge_tokens(tokens: Tokens, count: int) -> Float[Tensor, "frames count width"]:
    """The unit centres of spherical k-means within each frame.

    It starts from tokens that lie far apart, so that an instrument of a few patches keeps a centre to itself.
    """
    tokens = normalize(tokens, dim=-1)
    centers = tokens.take_along_dim(_farthest(tokens, count)[..., None], dim=1)
    for _ in range(ROUNDS):
        members = one_hot((tokens @ centers.mT).argmax(-1), count).to(tokens.dtype)
        centers = normalize(members.mT @ tokens + 1e-3 * centers, dim=-1)  # a centre without members stays in place
    return centers


def as_bytes(vectors: Float[Tensor, "*batch width"]) -> Int8[Tensor, "*batch width"]:
    """Each vector's direction, scaled to fill a byte."""
    return (127 * normalize(vectors, p=torch.inf, dim=-1)).round().to(torch.int8)


def _farthest(tokens: Tokens, count: int) -> Int[Tensor, "frames count"]:
    """Each next token is the least like those before it. The first is the least like the frame's mean."""
    cosines, frames = tokens @ tokens.mT, torch.arange(len(tokens), device=tokens.device)
    chosen = [cosines.sum(-1).argmin(-1)]
    nearest = cosines[frames, chosen[0]]
    for _ in range(count - 1):
        chosen.append(nearest.argmin(-1))
        nearest = nearest.maximum(cosines[frames, chosen[-1]])
    return torch.stack(chosen, dim=1)
