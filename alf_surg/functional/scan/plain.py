"""The selective scan as its equations read. It is the oracle of the kernels, and runs on any device."""

import torch
from jaxtyping import Float
from torch import Tensor


def plain_scan(
    u: Float[Tensor, "batch length channels"],
    delta: Float[Tensor, "batch length channels"],
    A: Float[Tensor, "channels states"],
    B: Float[Tensor, "batch length states"],
    C: Float[Tensor, "batch length states"],
    state: Float[Tensor, "batch channels states"],
) -> tuple[Float[Tensor, "batch length channels"], Float[Tensor, "batch channels states"]]:
    outputs = []
    # `unbind` keeps the backward pass linear in the length. Indexing step by step would make it quadratic.
    for u_t, delta_t, B_t, C_t in zip(u.unbind(1), delta.unbind(1), B.unbind(1), C.unbind(1), strict=True):
        state = torch.exp(delta_t[..., None] * A) * state + (delta_t * u_t)[..., None] * B_t[:, None]
        outputs.append((state * C_t[:, None]).sum(-1))
    return torch.stack(outputs, dim=1), state
