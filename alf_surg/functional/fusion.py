"""ALF-Surg section 2.3: each atomic text looks for its action among a chunk's frames.

Leading axes broadcast, so one call serves a phase's own shots, or every window against every phase.
"""

from einops import einsum
from jaxtyping import Float
from torch import Tensor

from alf_surg.functional.vectors import unit


def atomic_attention(
    queries: Float[Tensor, "*#batch atoms dim"],
    frames: Float[Tensor, "*#batch frames dim"],
    scale: Float[Tensor, ""] | float,
) -> Float[Tensor, "*batch atoms frames"]:
    """`w_at = softmax_t(s q_a . f_t)`, where `q_a = W_q e_a`."""
    return (scale * einsum(queries, frames, "... atoms dim, ... frames dim -> ... atoms frames")).softmax(-1)


def atomic_fusion(
    attention: Float[Tensor, "*#batch atoms frames"], values: Float[Tensor, "*#batch frames dim"]
) -> Float[Tensor, "*batch atoms dim"]:
    """`V_a = unit(sum_t w_at v_t)`, where `v_t = W_v f_t`."""
    return unit(einsum(attention, values, "... atoms frames, ... frames dim -> ... atoms dim"))


def chunk_pooling(values: Float[Tensor, "*batch frames dim"]) -> Float[Tensor, "*batch dim"]:
    """`V_chunk = unit(mean_t v_t)`."""
    return unit(values.mean(-2))


def presence_score(
    seen: Float[Tensor, "*#batch atoms hidden"],
    said: Float[Tensor, "*#batch atoms hidden"],
    weight: Float[Tensor, " hidden"],
    bias: Float[Tensor, ""],
) -> Float[Tensor, "*batch atoms"]:
    """`p_a = sigmoid(MLP([V_a; e_a]))`, from the first layer's two halves: `seen` of `V_a` and `said` of `e_a`."""
    return ((seen + said).relu() @ weight + bias).sigmoid()
