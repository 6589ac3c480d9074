"""A backbone's towers, loaded on first use, frozen, and run in the way that is fastest on the device."""

import os
import threading
from collections.abc import Sequence

import torch
from jaxtyping import Float, UInt8
from torch import Tensor, nn
from torch.nn.functional import normalize

from alf_surg.backbones.backbone import Backbone
from alf_surg.core.errors import AlfSurgError
from alf_surg.embedding.fast.accelerate import accelerated
from alf_surg.embedding.threads import single_threaded_pool

GPU_BATCH = 64
View = UInt8[Tensor, "height width 3"]


class FrozenBackbone:
    """An embedding depends on its own input alone, never on what else is embedded with it."""

    def __init__(self, backbone: Backbone, precision: str, device: torch.device) -> None:
        self.backbone, self.precision, self.device = backbone, precision, device
        cores = torch.get_num_threads()
        self.batch_size = 16 * cores if device.type == "cpu" else GPU_BATCH
        # A launcher gives each GPU's process one thread, but one decoder cannot keep a GPU busy.
        self.decoders = (
            cores if device.type == "cpu" else (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        )
        self._pool = single_threaded_pool(cores)
        self._loading = threading.Lock()
        self._image_tower: nn.Module | None = None

    def image_tower(self) -> nn.Module:
        with self._loading:
            if self._image_tower is None:
                tower = self.backbone.load_image_tower()
                self._image_tower = accelerated(tower, self.precision, self.device, self._pool)
            return self._image_tower

    def embed_views(self, views: Sequence[View]) -> Float[Tensor, "frames dim"]:
        self.image_tower()
        if self.device.type == "cpu":
            return torch.cat(list(self._pool.map(lambda view: self._forward(view[None]), views)))
        return self._in_batches(views)

    def _in_batches(self, views: Sequence[View]) -> Float[Tensor, "frames dim"]:
        batches = (views[first : first + GPU_BATCH] for first in range(0, len(views), GPU_BATCH))
        return torch.cat([self._forward(self._upload(batch))[: len(batch)] for batch in batches]).cpu()

    def embed_texts(self, texts: Sequence[str]) -> Float[Tensor, "texts dim"]:
        """Always in fp32 on the CPU: there are few texts, and an adapter keeps their embeddings for good."""
        with self._loading:
            tower = self.backbone.load_text_tower().requires_grad_(False)
        first = self._pool.submit(tower, texts[:1]).result()  # a tokenizer settles its padding on its first call
        return normalize(torch.cat([first, *self._pool.map(lambda text: tower([text]), texts[1:])]), dim=-1)

    def _upload(self, views: Sequence[View]) -> UInt8[Tensor, "batch height width 3"]:
        """A batch of fixed size, since a GPU chooses its kernels, and so its rounding, by shape."""
        batch = torch.zeros(GPU_BATCH, *views[0].shape, dtype=torch.uint8, pin_memory=self.device.type == "cuda")
        torch.stack(list(views), out=batch[: len(views)])
        return batch.to(self.device, non_blocking=True)

    @torch.no_grad()
    def _forward(self, views: UInt8[Tensor, "batch height width 3"]) -> Float[Tensor, "batch dim"]:
        vectors = self.image_tower()(self.backbone.preprocessing.normalise(views)).float()
        if not vectors.isfinite().all():
            raise AlfSurgError(f"{self.backbone.pin}: gives embeddings that are not numbers in {self.precision}.")
        return normalize(vectors, dim=-1)
