"""One site's adapter: features, a scorer and a decoder."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForVideoClassification
from transformers.utils import can_return_tuple

from alf_surg.core.arrays import Floats
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import Timeline, on_screen
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.embedding.threads import on_one_core
from alf_surg.model.configuration import AlfSurgConfig
from alf_surg.model.decoding import decode
from alf_surg.model.modules import build
from alf_surg.model.storage import AlfSurgPreTrainedModel
from alf_surg.stages import Decoder, Features, Operation, PhaseRecognitionOutput, Scorer, Statistics
from alf_surg.video.sketch import cells

BATCH_VALUES = 2**21
"""Bounds a batch's tensors, which then stay in the processor's cache."""
_backbone = lru_cache(maxsize=1)(Embedder)


class AlfSurgForPhaseRecognition(AlfSurgPreTrainedModel):
    """It reads frame embeddings; its config describes the backbone that makes them."""

    main_input_name = "frames"
    features: Features
    scorer: Scorer
    decoder: Decoder
    backbone_weights: Statistics | None
    """Those of the backbone's weights that were adapted to the site."""

    def __init__(self, config: AlfSurgConfig) -> None:
        super().__init__(config)
        self.register_module("backbone_weights", None)
        for path, description in sorted((config.get_method().modules | config.modules).items()):
            parent, _, name = path.rpartition(".")
            self.get_submodule(parent).register_module(name, build(description, config))
        self.post_init()

    @property
    def matcher(self) -> nn.Module:
        """The paper's matching module, whose gates can be swapped."""
        return self.scorer.get_submodule("matcher")

    def set_texts(self, classes: Float[Tensor, "phases dim"], atoms: Float[Tensor, "all_atoms dim"]) -> None:
        """Give the paper's scorer its embedded texts. `atoms` lists every phase's atomic actions, phase after phase."""
        self.scorer.set_texts(classes, atoms)  # type: ignore[operator]

    @property
    def window(self) -> int:
        return getattr(self.scorer, "window", 1)

    def require_fitted(self) -> None:
        if not getattr(self.scorer, "fitted", True):
            raise AlfSurgError("This adapter has not been fitted, so it cannot predict. Make one with `fit`.")

    @can_return_tuple
    def forward(
        self,
        frames: Float[Tensor, "batch frames dim"] | None = None,
        labels: Int[Tensor, " batch"] | None = None,
        shots: Float[Tensor, "phases shots frames dim"] | None = None,
        shot_mask: Tensor | None = None,
        output_details: bool = False,
        patches: Int[Tensor, "batch frames patches width"] | None = None,
        sketches: Int[Tensor, "batch frames bytes"] | None = None,
        pixel_values: Float[Tensor, "batch frames 3 height width"] | None = None,
    ) -> PhaseRecognitionOutput:
        """The logits that the decoder is given, for chunks of embeddings or pixels. `shots` make it an episode."""
        if pixel_values is not None:
            return self(labels=labels, output_details=output_details, **self._embedded(pixel_values))
        if frames is None:
            raise AlfSurgError("Give `frames`, which are embeddings, or `pixel_values`.")
        if shots is None:
            self.require_fitted()
        episode = {} if shots is None else {"shots": self._features(shots, None), "shot_mask": shot_mask}
        output = self.score_chunks(self._features(frames, patches, sketches), labels, **episode)
        return output if output_details else PhaseRecognitionOutput(loss=output.loss, logits=output.logits)

    def score_chunks(self, chunks: Tensor, labels: Tensor | None = None, **episode: Any) -> PhaseRecognitionOutput:
        """A scorer that has a loss of its own takes `labels`. Any other's loss is the cross-entropy."""
        if getattr(self.scorer, "has_loss", False):
            return self.scorer(chunks, labels, **episode)
        logits = self.scorer(chunks, **episode)
        return PhaseRecognitionOutput(loss=None if labels is None else F.cross_entropy(logits, labels), logits=logits)

    @torch.no_grad()
    def extract(self, frames: Embeddings) -> Float[Tensor, "frames width"]:
        """The features of a recording's frames."""
        parts = (frames.take(slice(first, first + 256)) for first in range(0, len(frames), 256))
        return torch.cat([self._features(part.vectors, part.patches, part.sketches) for part in parts])

    def chunks(
        self, frames: Embeddings, times: Floats | None = None, *, window: int, online: bool = False
    ) -> Iterator[Float[Tensor, "batch window width"]]:
        """Batches of the features around each time or, `online`, up to it."""
        features = self.extract(frames)
        offsets = (np.arange(window) - (window - 1 if online else window // 2)) / self.config.fps
        rows = on_screen(frames.times, (frames.times if times is None else times)[:, None] + offsets)
        for batch in torch.from_numpy(rows).split(max(32, BATCH_VALUES // (4 * window * features.shape[1]))):
            yield features[batch]

    @torch.no_grad()
    def outputs(
        self, frames: Embeddings, times: Floats | None = None, *, online: bool = False
    ) -> Iterator[PhaseRecognitionOutput]:
        """`forward`'s outputs, batch by batch, for chunks centred on the times or, `online`, ending at them."""
        self.require_fitted()
        yield from map(self.score_chunks, self.chunks(frames, times, window=self.window, online=online))

    @on_one_core()
    def score(self, frames: Embeddings, *, online: bool = False) -> Floats:
        """`[frames, phases]` logits."""
        return torch.cat([output["logits"] for output in self.outputs(frames, online=online)]).cpu().double().numpy()

    def decode(
        self, frames: Embeddings, labels: Timeline | None = None, *, online: bool = False, scores: Floats | None = None
    ) -> Timeline:
        """A recording's timeline and probabilities, from its `scores` if known. A person's `labels` are held fixed."""
        scores = self.score(frames, online=online) if scores is None else scores
        return decode(self, frames, scores, labels, online=online)[0]

    @torch.no_grad()
    def evidence(self, grid: Float[Tensor, "rows columns width"], phase: str) -> Floats | None:
        """`[rows, columns]`: what each patch of `Embedder.patch_grid` adds to a phase's score, or None."""
        parts = self.config.get_method().evidence(self, grid.flatten(0, 1).to(self.device))
        return (
            None if parts is None else parts[:, self.config.phases.index(phase)].reshape(grid.shape[:2]).cpu().numpy()
        )

    def fit_decoder(self, operations: Sequence[Operation], progress: Progress = silent) -> None:
        """Fit the decoder to the scorer as it is now."""
        if self.decoder.learns:
            self.decoder.fit([self.score(operation.embeddings) for operation in operations], operations, progress)

    def embedder(self, backbone: Embedder) -> Embedder:
        """The backbone as this adapter reads it."""
        weights = self.backbone_weights
        return backbone.using(self.config.features, None if weights is None else weights.tensors())

    def _embedded(self, pixel_values: Tensor) -> dict[str, Any]:
        embedder = self.embedder(_backbone(self.config.pin))
        mean, std = map(torch.tensor, (embedder.preprocessing.mean, embedder.preprocessing.std))
        pictures = (255 * (pixel_values.flatten(0, 1).movedim(1, -1).cpu() * std + mean)).round().clamp(0, 255)
        flat = embedder.embed_frames(enumerate(pictures.byte().numpy()))
        columns = {"frames": flat.vectors, "patches": flat.patches, "sketches": flat.sketches}
        return {
            name: one.reshape(len(pixel_values), -1, *one.shape[1:]) for name, one in columns.items() if one is not None
        }

    def _features(self, vectors: Tensor, patches: Tensor | None, sketches: Any = None) -> Tensor:
        if vectors.shape[-1] != self.config.dim:
            raise AlfSurgError(
                f"These embeddings have {vectors.shape[-1]} dimensions, "
                f"but the adapter was fitted on the {self.config.dim} of {self.config.pin}."
            )
        features = self.features(vectors.to(self.device), None if patches is None else patches.to(self.device))
        if not getattr(self.scorer, "reads_sketches", False):
            return features
        if sketches is None:
            raise AlfSurgError("This adapter reads motion. Give the embeddings' `sketches` too.")
        return torch.cat([features, torch.tensor(cells(np.asarray(sketches))).to(features)], -1)


AutoConfig.register(AlfSurgConfig.model_type, AlfSurgConfig, exist_ok=True)
AutoModel.register(AlfSurgConfig, AlfSurgForPhaseRecognition, exist_ok=True)
AutoModelForVideoClassification.register(AlfSurgConfig, AlfSurgForPhaseRecognition, exist_ok=True)
