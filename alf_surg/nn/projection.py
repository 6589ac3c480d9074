"""The wide linear layers of a Mamba mixer, which are most of its time on a CPU."""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import conv2d

HAS_WIDE_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
LEAST_WEIGHTS, LEAST_TOKENS = 40_000, 128
"""Below either, a convolution takes longer to set up than it saves."""


class Projection(nn.Linear):
    """A linear layer that, on a CPU with AVX-512, runs as a 1 x 1 convolution.

    torch gives fp32 matrix products to MKL and convolutions to oneDNN. On AMD's processors the latter is twice as fast.
    """

    def forward(self, tokens: Float[Tensor, "batch length dim"]) -> Float[Tensor, "batch length out"]:
        large = self.weight.numel() >= LEAST_WEIGHTS and tokens.shape[0] * tokens.shape[1] >= LEAST_TOKENS
        if not (HAS_WIDE_ONEDNN and large and tokens.is_cpu and tokens.dtype == torch.float32):
            return super().forward(tokens)
        row = tokens[:, None].permute(0, 3, 1, 2)
        # Dilation means nothing to a 1 x 1 kernel, but without it torch sends this case back to MKL.
        return conv2d(row, self.weight[..., None, None], self.bias, dilation=2).permute(0, 2, 3, 1).squeeze(1)
