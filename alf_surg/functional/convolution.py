"""The short convolution before Mamba's scan."""

import torch
from einops import rearrange
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import conv2d


def causal_convolution(
    tokens: Float[Tensor, "batch length channels"],
    weight: Float[Tensor, "channels 1 taps"],
    bias: Float[Tensor, " channels"],
    earlier: Float[Tensor, "batch taps-1 channels"] | None = None,
) -> tuple[Float[Tensor, "batch length channels"], Float[Tensor, "batch taps-1 channels"]]:
    """Filter each channel over its past, which before the first token is `earlier` or zero.

    Also returns the last tokens, which are the next call's `earlier`.
    """
    batch, length, channels = tokens.shape
    earlier = tokens.new_zeros(batch, weight.shape[-1] - 1, channels) if earlier is None else earlier
    padded = torch.cat([earlier, tokens], dim=1)
    # As a picture one row high the tokens are already channels-last, so nothing is transposed in memory.
    row = rearrange(padded, "batch length channels -> batch 1 length channels").permute(0, 3, 1, 2)
    filtered = conv2d(row, weight[:, :, None], bias, groups=channels)
    return rearrange(filtered, "batch channels 1 length -> batch length channels"), padded[:, length:].clone()
