"""A backbone's towers, loaded on first use, frozen, and run in the way that is fastest on the device."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import torch
from jaxtyping import Float, UInt8
from torch import Tensor, nn
from torch.nn.functional import normalize

from alf_surg.backbones.backbone import Backbone, Weights
from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.features import FeatureSpec
from alf_surg.embedding.fast.accelerate import accelerated
from alf_surg.embedding.merging import as_bytes, merge_tokens
from alf_surg.embedding.threads import single_threaded_pool

GPU_BATCH = 64
View = UInt8[Tensor, "height width 3"]
Views = UInt8[Tensor, "batch height width 3"]


class FrozenBackbone:
    """An embedding depends on its own input alone, never on what else is embedded with it."""

    def __init__(
        self,
        backbone: Backbone,
        features: FeatureSpec,
        precision: str,
        device: torch.device,
        weights: Weights | None = None,
    ) -> None:
        self.backbone, self.features, self.precision, self.device = backbone, features, precision, device
        self.weights = weights
        cores = torch.get_num_threads()
        self.batch_size = 16 * cores if device.type == "cpu" else GPU_BATCH
        # A launcher gives each GPU's process one thread, but one decoder cannot keep a GPU busy.
        self.decoders = (
            cores if device.type == "cpu" else (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        )
        self._pool = single_threaded_pool(cores)
        self._loading = threading.Lock()
        self._image_tower: nn.Module | None = None

    @cached_property
    def preprocessing(self) -> Preprocessing:
        own, size = self.backbone.preprocessing, self.features.size
        return replace(own, resize=(size, size), crop=(size, size)) if size else own

    def image_tower(self) -> nn.Module:
        with self._loading:
            if self._image_tower is None:
                tower = self.backbone.load_tower(self.features, self.weights)
                self._image_tower = accelerated(tower, self.precision, self.device, self._pool)
            return self._image_tower

    def embed_views(self, views: Sequence[View]) -> dict[str, Tensor]:
        """A row for each view: its unit `vector` and, if the features have them, its merged `patches`."""
        self.image_tower()
        if self.device.type == "cpu":
            return _joined(list(self._pool.map(lambda view: self._embed(view[None]), views)))
        return self._in_batches(views)

    def patch_grid(self, view: View) -> Float[Tensor, "rows columns width"]:
        """Unit patch tokens where they lie in the view."""
        self.image_tower()
        _, tokens = self._pool.submit(self._forward, view[None].to(self.device)).result()
        if tokens is None:
            raise AlfSurgError(f"{self.features}: these features have no patch tokens.")
        return normalize(tokens[0], dim=-1).cpu()

    def embed_texts(self, texts: Sequence[str]) -> Float[Tensor, "texts dim"]:
        """Always in fp32 on the CPU: there are few texts, and an adapter keeps their embeddings for good."""
        with self._loading:
            tower = self.backbone.load_text_tower().requires_grad_(False)
        first = self._pool.submit(tower, texts[:1]).result()  # a tokenizer settles its padding on its first call
        return normalize(torch.cat([first, *self._pool.map(lambda text: tower([text]), texts[1:])]), dim=-1)

    def _in_batches(self, views: Sequence[View]) -> dict[str, Tensor]:
        batches = (self._upload(views[first : first + GPU_BATCH]) for first in range(0, len(views), GPU_BATCH))
        return {name: column[: len(views)].cpu() for name, column in _joined([*map(self._embed, batches)]).items()}

    def _upload(self, views: Sequence[View]) -> Views:
        """A batch of fixed size, since a GPU chooses its kernels, and so its rounding, by shape."""
        batch = torch.zeros(GPU_BATCH, *views[0].shape, dtype=torch.uint8, pin_memory=self.device.type == "cuda")
        torch.stack(list(views), out=batch[: len(views)])
        return batch.to(self.device, non_blocking=True)

    def _embed(self, views: Views) -> dict[str, Tensor]:
        vectors, tokens = self._forward(views)
        columns = {"vector": normalize(vectors, dim=-1)}
        if tokens is not None and self.features.patches:
            columns["patches"] = as_bytes(merge_tokens(tokens.flatten(1, 2), self.features.patches))
        return columns

    @torch.no_grad()
    def _forward(self, views: Views) -> tuple[Tensor, Tensor | None]:
        output = self.image_tower()(self.preprocessing.normalize(views))
        vectors, tokens = (output, None) if isinstance(output, Tensor) else (output[0], output[1].float())
        if not vectors.isfinite().all():
            raise AlfSurgError(f"{self.backbone.pin}: gives embeddings that are not numbers in {self.precision}.")
        return vectors.float(), tokens


def _joined(batches: Sequence[dict[str, Tensor]]) -> dict[str, Tensor]:
    return {name: torch.cat([batch[name] for batch in batches]) for name in batches[0]}
