"""Embedding recordings and texts with one backbone, each frame once."""

import copy
import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Self

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import ArrayLike
from torch import Tensor

from alf_surg.backbones.load import BackboneSource, load_backbone
from alf_surg.core.pin import DEFAULT_BACKBONE, BackbonePin
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.embedding.cache import Cache, Shard
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.embedding.feed import Frame, feed
from alf_surg.embedding.frozen import FrozenBackbone
from alf_surg.embedding.precision import choose_device, choose_precision
from alf_surg.embedding.shards import Table, saving_to
from alf_surg.video.frames import check_times
from alf_surg.video.picture import Picture, as_picture


class Embedder:
    """A frozen backbone and the cache. Weights are read only when something is not in the cache."""

    def __init__(
        self,
        source: BackboneSource = DEFAULT_BACKBONE,
        *,
        precision: str = "auto",
        device: str | torch.device | None = None,
        cache: str | os.PathLike[str] | None = None,
    ) -> None:
        self.backbone = load_backbone(source)
        self.device = choose_device(device)
        self.cache = Cache(cache)
        self.precision = choose_precision(precision, self.backbone, self.device, self.cache)
        self._frozen = FrozenBackbone(self.backbone, self.precision, self.device)

    @property
    def pin(self) -> BackbonePin:
        return self.backbone.pin

    @property
    def dim(self) -> int:
        return self.backbone.dim

    @property
    def has_text(self) -> bool:
        return self.backbone.has_text

    def with_cache(self, folder: str | os.PathLike[str]) -> Self:
        """An embedder that shares this one's weights and keeps its embeddings in a folder of its own."""
        other = copy.copy(self)
        other.cache = Cache(folder)
        return other

    def forget(self, recording: Recording) -> None:
        """Remove a recording's embeddings from the cache."""
        self.cache.forget(recording.fingerprint)

    def embed(self, recording: Recording, times: ArrayLike, progress: Progress = silent) -> Embeddings:
        """The frames that are on screen at the times, in the order given."""
        table = Table(check_times(recording, times))
        entry = self.cache.frames(recording.fingerprint, self.pin, self.precision)
        for shard in entry.read():
            table.fill(shard)
        if (cached := table.filled) < len(table.times):
            report = partial(progress, f"Embedding {recording.name}")
            report(0, len(table.times) - cached)
            frames = feed(recording, table.missing(), self.backbone.preprocessing, self._frozen.decoders)
            with frames as ready, saving_to(entry) as save:
                for shard in self._shards(ready):
                    save(shard)
                    table.fill(shard)
                    report(table.filled - cached, len(table.times) - cached)
        vectors = torch.empty(0, self.dim) if table.vectors is None else torch.from_numpy(table.vectors)
        return Embeddings(table.times, vectors, table.blank, recording.duration)

    def embed_pictures(self, pictures: Iterable[Picture]) -> Float[Tensor, "frames dim"]:
        """Pictures from anywhere, such as a live feed. The result is that of `embed`, but nothing is cached."""
        views = [self.backbone.preprocessing.view(as_picture(picture)) for picture in pictures]
        return self._frozen.embed_views(views) if views else torch.empty(0, self.dim)

    def embed_texts(self, texts: Sequence[str]) -> Float[Tensor, "texts dim"]:
        entry = self.cache.texts(self.pin)
        keys = {text: hashlib.sha256(text.encode()).digest() for text in texts}
        known = {
            bytes(key): row for shard in entry.read() for key, row in zip(shard["key"], shard["vector"], strict=True)
        }
        if new := [text for text, key in keys.items() if key not in known]:
            vectors = self._frozen.embed_texts(new).numpy()
            entry.add({"key": np.array([list(keys[text]) for text in new], np.uint8), "vector": vectors})
            known.update(zip(map(keys.__getitem__, new), vectors, strict=True))
        return torch.from_numpy(np.stack([known[keys[text]] for text in texts])) if texts else torch.empty(0, self.dim)

    def _shards(self, frames: Iterator[Frame]) -> Iterator[Shard]:
        self._frozen.image_tower()  # loads while the decoders work ahead
        while batch := list(islice(frames, self._frozen.batch_size)):
            starts, ends, blanks, views = zip(*batch, strict=True)
            vectors = self._frozen.embed_views(views).numpy()
            yield {"start": np.array(starts), "end": np.array(ends), "blank": np.array(blanks), "vector": vectors}
