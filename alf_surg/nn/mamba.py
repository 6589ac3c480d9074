"""Mamba's token mixer, in one direction and in two, and the residual block around it."""

import math
from typing import NamedTuple

import torch
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import conv2d, silu, softplus

from alf_surg.functional.scan.selective import selective_scan

FIRST_STEPS = (0.001, 0.1)
"""The range of `delta` before training, as in Mamba."""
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


class MixerState(NamedTuple):
    """All that a causal mixer keeps of the tokens it has seen."""

    earlier: Float[Tensor, "batch earlier channels"] | None = None
    scan: Float[Tensor, "batch channels states"] | None = None


class _Direction(NamedTuple):
    """The parameters that each direction has for itself."""

    conv1d: nn.Conv1d
    x_proj: nn.Linear
    dt_proj: nn.Linear
    A_log: nn.Parameter
    D: nn.Parameter

    @classmethod
    def empty(cls, channels: int, states: int, taps: int, rank: int) -> "_Direction":
        return cls(
            nn.Conv1d(channels, channels, taps, groups=channels),
            Projection(channels, rank + 2 * states, bias=False),
            nn.Linear(rank, channels),
            nn.Parameter(torch.empty(channels, states)),
            nn.Parameter(torch.empty(channels)),
        )

    @torch.no_grad()
    def reset(self) -> None:
        delta = torch.empty_like(self.D).uniform_(*map(math.log, FIRST_STEPS)).exp()
        self.dt_proj.bias.copy_(delta.expm1().log())
        self.A_log.copy_(torch.arange(1, self.A_log.shape[1] + 1).log())
        self.D.fill_(1)

    def mix(self, x: Tensor, state: MixerState) -> tuple[Tensor, MixerState]:
        assert self.conv1d.bias is not None
        filtered, earlier = causal_convolution(x, self.conv1d.weight, self.conv1d.bias, state.earlier)
        u, states = silu(filtered), self.A_log.shape[1]
        dt, B, C = self.x_proj(u).split([self.dt_proj.in_features, states, states], dim=-1)
        y, scan = selective_scan(u, softplus(self.dt_proj(dt)), -self.A_log.exp(), B, C, state.scan)
        return torch.addcmul(y, u, self.D), MixerState(earlier, scan)


class MambaMixer(nn.Module):
    """Mixes each token with those before it. Its state dict is that of transformers' `MambaMixer`."""

    def __init__(self, width: int, states: int = 16, taps: int = 4, expand: int = 2) -> None:
        super().__init__()
        channels = expand * width
        self.sizes = channels, states, taps, math.ceil(width / 16)
        self.in_proj = Projection(width, 2 * channels, bias=False)
        self.conv1d, self.x_proj, self.dt_proj, self.A_log, self.D = _Direction.empty(*self.sizes)
        self.out_proj = Projection(channels, width, bias=False)
        self._forwards.reset()

    @property
    def _forwards(self) -> _Direction:
        return _Direction(self.conv1d, self.x_proj, self.dt_proj, self.A_log, self.D)

    def reset_parameters(self) -> None:
        self._forwards.reset()

    def forward(self, tokens: Float[Tensor, "batch length dim"]) -> Float[Tensor, "batch length dim"]:
        return self.resume(tokens, MixerState())[0]

    def resume(
        self, tokens: Float[Tensor, "batch length dim"], state: MixerState
    ) -> tuple[Float[Tensor, "batch length dim"], MixerState]:
        """Go on with a sequence from `state`, which an earlier call returned."""
        x, gate = self.in_proj(tokens).chunk(2, dim=-1)
        mixed, state = self._mix(x, state)
        return self.out_proj(mixed * silu(gate)), state

    def _mix(self, x: Tensor, state: MixerState) -> tuple[Tensor, MixerState]:
        return self._forwards.mix(x, state)


class BidirectionalMambaMixer(MambaMixer):
    """Vision Mamba's mixer: the sum of a forward and a backward scan, between shared projections. It keeps no state."""

    def __init__(self, width: int, states: int = 16, taps: int = 4, expand: int = 2) -> None:
        super().__init__(width, states, taps, expand)
        self.conv1d_b, self.x_proj_b, self.dt_proj_b, self.A_b_log, self.D_b = _Direction.empty(*self.sizes)
        self._backwards.reset()

    @property
    def _backwards(self) -> _Direction:
        return _Direction(self.conv1d_b, self.x_proj_b, self.dt_proj_b, self.A_b_log, self.D_b)

    def reset_parameters(self) -> None:
        self._forwards.reset()
        self._backwards.reset()

    def _mix(self, x: Tensor, state: MixerState) -> tuple[Tensor, MixerState]:
        forwards, _ = self._forwards.mix(x, MixerState())
        backwards, _ = self._backwards.mix(x.flip(1), MixerState())
        return forwards + backwards.flip(1), MixerState()


class MambaBlock(nn.Module):
    """`tokens + mixer(norm(tokens))`. In training, a share `drop_path` of the sequences skip the mixer."""

    def __init__(self, mixer: MambaMixer, drop_path: float = 0.0) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(mixer.in_proj.in_features, eps=1e-5)
        self.mixer = mixer
        self.drop_path = nn.Dropout(drop_path)

    def forward(
        self, tokens: Float[Tensor, "batch length dim"], state: MixerState | None = None
    ) -> tuple[Float[Tensor, "batch length dim"], MixerState]:
        mixed, state = self.mixer.resume(self.norm(tokens), state or MixerState())
        return torch.addcmul(tokens, mixed, self.drop_path(tokens.new_ones(len(tokens), 1, 1))), state
