"""Visual words: what a frame shows anywhere in it. A pooled embedding hardly sees a small instrument."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

from alf_surg.core.errors import AlfSurgError
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.embedding.fast.linear import product
from alf_surg.stages import Features, Statistics
from alf_surg.workflow.settings import WordSettings

if TYPE_CHECKING:
    from alf_surg.model.configuration import AlfSurgConfig

PCA_FRAMES = 2000
LIKENESS = 0.05
"""Patches whose cosines with a word differ by less than this show it about equally."""
CACHED_FRAMES = 16
"""So many frames' cosines with all words stay in the processor's cache."""


class Words(Features):
    """Each word's best cosine with a frame's patches, projected to as many principal directions as the backbone has.

    The words are k-means of the site's patch tokens. With a backbone that has none, the pooled vector is passed on.
    """

    knows_phases = False

    def __init__(self, config: "AlfSurgConfig", settings: WordSettings = WordSettings()) -> None:
        super().__init__()
        self.settings, width = settings, config.patch_dim
        count, directions = settings.count if width else 0, min(settings.directions, width)
        shapes = {"mean": [width], "whitening": [width, directions], "words": [count, directions]}
        self.statistics = Statistics(shapes | {"usual": [count], "basis": [count, config.dim]})

    def forward(
        self, vectors: Float[Tensor, "*frames dim"], patches: Int[Tensor, "*frames patches width"] | None = None
    ) -> Float[Tensor, "*frames dim"]:
        if not len((kept := self.statistics.tensors())["words"]):
            return vectors
        if patches is None:
            raise AlfSurgError("This adapter reads patch tokens. Give `patches`, from the embedder of its `features`.")
        presence = self._presence(patches.reshape(-1, *patches.shape[-2:]))
        return ((presence - kept["usual"]) @ kept["basis"]).reshape(vectors.shape)

    def locate(
        self, patches: Float[Tensor, "patches width"], weight: Float[Tensor, "dim phases"]
    ) -> Float[Tensor, "patches phases"]:
        """Each patch's part in the scores `features @ weight`. A word's part goes to the patches most like it."""
        kept, cosines = self.statistics.tensors(), self._cosines(patches)
        beyond_usual = cosines.amax(0).clamp(min=0) - kept["usual"]
        return (cosines / LIKENESS).softmax(0) @ (beyond_usual[:, None] * (kept["basis"] @ weight))

    def fit(self, recordings: Sequence[Embeddings], seed: int = 0) -> None:
        """Words that are there already stay, since the scorer that they came with reads them."""
        kept, settings = self.statistics.tensors(), self.settings
        if not len(kept["words"]) or kept["basis"].any():
            return
        random, every = torch.Generator().manual_seed(seed), sum(map(len, recordings)) // PCA_FRAMES + 1
        frames = torch.cat([one.patches[::every] for one in recordings if one.patches is not None])
        chosen = torch.randperm(frames.shape[0] * frames.shape[1], generator=random)[: settings.sample]
        tokens = F.normalize(frames.flatten(0, 1)[chosen].float(), dim=-1)

        variances, directions = torch.linalg.eigh(torch.cov(tokens.T))
        whitening = directions * variances.clamp(min=1e-4 * variances[-1] + 1e-12) ** -settings.whitening
        self.statistics.keep(mean=tokens.mean(0), whitening=whitening[:, -kept["whitening"].shape[1] :])
        words = cluster(self._whitened(tokens), chosen // frames.shape[1], settings)
        kept["words"][: len(words)] = words

        presence = self._presence(frames)
        self.statistics.keep(usual=presence.mean(0))
        centered, basis = presence - kept["usual"], kept["basis"]
        variances, directions = torch.linalg.eigh(centered.T @ centered / len(centered))
        strongest = (directions * (variances > 1e-6 * variances[-1])).flip(1)[:, : basis.shape[1]]
        basis[:, : strongest.shape[1]] = strongest / (variances.sum() + 1e-12).sqrt()

    def _whitened(self, tokens: Tensor) -> Tensor:
        kept = self.statistics.tensors()
        turned = product(tokens := tokens.float(), kept["whitening"].T) / tokens.norm(dim=-1, keepdim=True).clamp(1e-12)
        return F.normalize(turned - kept["mean"] @ kept["whitening"], dim=-1)

    def _cosines(self, tokens: Tensor) -> Tensor:
        return product(self._whitened(tokens), self.statistics.tensors()["words"])

    def _presence(self, patches: Int[Tensor, "frames patches width"]) -> Float[Tensor, "frames words"]:
        return torch.cat([self._cosines(some).amax(1) for some in patches.split(CACHED_FRAMES)]).clamp(min=0)


def cluster(
    tokens: Float[Tensor, "tokens width"], frames: Int[Tensor, " tokens"], settings: WordSettings
) -> Float[Tensor, "words width"]:
    """Spherical k-means of shuffled unit tokens. A mean that too few `frames` have a part in is left out."""
    least = min(settings.least_frames, len(frames.unique()))
    words = tokens[: max(1, min(settings.count, len(tokens) // (3 * least)))]
    for _ in range(settings.rounds):
        nearest = torch.cat([torch.from_numpy(product(some, words).numpy().argmax(1)) for some in tokens.split(1024)])
        words = F.normalize(torch.zeros_like(words).index_add_(0, nearest, tokens), dim=-1)
    pairs = (frames * len(words) + nearest).unique()
    return words[torch.bincount(pairs % len(words), minlength=len(words)) >= least]
