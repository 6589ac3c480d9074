"""Where the paper's linear layer starts: at the map that evens out how frames vary within a phase."""

from typing import TYPE_CHECKING

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from alf_surg.functional.vectors import unit
from alf_surg.stages import Features

if TYPE_CHECKING:
    from alf_surg.model.configuration import AlfSurgConfig


class Whitening(Features):
    """Raw embeddings differ most by patient and light, and all their cosines lie close together.

    Until it has learnt it only normalises. `rank` directions are evened out, down to `shrinkage` times the mean
    variance of a dimension.
    """

    center: Float[Tensor, " dim"]
    directions: Float[Tensor, "rank dim"]
    """Each of length `sqrt(1 - gain)`."""

    def __init__(self, config: "AlfSurgConfig", rank: int = 128, shrinkage: float = 2.0) -> None:
        super().__init__()
        self.rank, self.shrinkage = rank, shrinkage
        self.register_buffer("center", torch.zeros(config.dim))
        self.register_buffer("directions", torch.zeros(min(rank, config.dim), config.dim))

    def learn(self, shots: Float[Tensor, "phases shots frames dim"], mask: Bool[Tensor, "phases shots"]) -> None:
        means = torch.stack([own[real].mean((0, 1)) for own, real in zip(shots, mask, strict=True)])
        _, singular, directions = torch.linalg.svd((shots - means[:, None, None])[mask].flatten(0, 1), False)
        floor = self.shrinkage * singular.square().sum() / len(self.center) + 1e-8
        gains = (1 + singular.square() / floor).rsqrt()
        self.center.copy_(means.mean(0))
        self.directions.zero_()[: len(gains)] = ((1 - gains).sqrt()[:, None] * directions)[: self.rank]

    def forward(self, vectors: Float[Tensor, "*frames dim"], patches: Tensor | None = None) -> Tensor:
        centered = vectors.to(self.center) - self.center
        return unit(centered - centered @ self.directions.T @ self.directions)
