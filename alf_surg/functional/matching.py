"""ALF-Surg section 2.6: a query against the prototypes, atom by atom and as a whole."""

from einops import einsum
from jaxtyping import Bool, Float
from torch import Tensor

from alf_surg.functional.gates import blend


def atomic_matching(
    fused: Float[Tensor, "batch phases atoms dim"],
    prototypes: Float[Tensor, "phases atoms dim"],
    texts: Float[Tensor, "phases atoms dim"],
    gate3: Float[Tensor, "phases atoms"],
) -> Float[Tensor, "batch phases atoms"]:
    """`s_a = gate3 cos(V_a, P_a) + (1 - gate3) cos(V_a, e_a)`: video-video and video-text, in one product."""
    targets = blend(gate3[..., None], prototypes, texts)
    return einsum(fused, targets, "batch phases atoms dim, phases atoms dim -> batch phases atoms")


def pool_atoms(
    matches: Float[Tensor, "batch phases atoms"],
    presence: Float[Tensor, "batch phases atoms"],
    mask: Bool[Tensor, "phases atoms"],
) -> Float[Tensor, "batch phases"]:
    """`atomic_C`: the mean of `s_a`, weighted by the query's `p_a`."""
    weights = presence * mask
    return (weights * matches).sum(-1) / weights.sum(-1).clamp(min=1e-6)


def class_matching(
    chunks: Float[Tensor, "batch dim"], targets: Float[Tensor, "phases dim"]
) -> Float[Tensor, "batch phases"]:
    """`cos(V_chunk, target)`: video-video against the class prototypes, video-text against the class texts."""
    return einsum(chunks, targets, "batch dim, phases dim -> batch phases")
