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
from jaxtyping import Float, UInt8
from numpy.typing import ArrayLike
from torch import Tensor

from alf_surg.backbones.backbone import Weights, weights_hash
from alf_surg.backbones.load import BackboneSource, load_backbone
from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.features import FeatureSpec
from alf_surg.core.pin import DEFAULT_BACKBONE, BackbonePin
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Exclusion
from alf_surg.embedding.cache import Cache, Shard
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.embedding.feed import Frame, feed
from alf_surg.embedding.frozen import FrozenBackbone
from alf_surg.embedding.precision import choose_device, choose_precision
from alf_surg.embedding.shards import Table, joined, saving_to
from alf_surg.video.exclusions import exclusions
from alf_surg.video.frames import VideoError, check_times
from alf_surg.video.picture import Picture, as_picture
from alf_surg.video.sketch import SKETCH_BYTES, shows_nothing, sketch
from alf_surg.video.survey import Survey, stamp, survey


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
        self._towers: dict[FeatureSpec, FrozenBackbone] = {}
        self._frozen = self._frozen_for(source if isinstance(source, FeatureSpec) else self.backbone.pooled_features)

    @property
    def features(self) -> FeatureSpec:
        return self._frozen.features

    @property
    def pin(self) -> BackbonePin:
        return self.backbone.pin

    @property
    def preprocessing(self) -> Preprocessing:
        return self._frozen.preprocessing

    @property
    def dim(self) -> int:
        return self.backbone.dim

    @property
    def has_text(self) -> bool:
        return self.backbone.has_text

    def using(self, features: FeatureSpec, weights: Weights | None = None) -> Self:
        """An embedder of the same backbone for other features. `weights` are those whose hash is `features.tuned`."""
        if features.revision != self.pin.revision:
            raise AlfSurgError(f"These features come from the backbone {features.pin}, and not from {self.pin}.")
        other = copy.copy(self)
        other._frozen = self._frozen_for(features, weights)
        return other

    def with_cache(self, folder: str | os.PathLike[str]) -> Self:
        """An embedder that shares this one's weights and keeps its embeddings in a folder of its own."""
        other = copy.copy(self)
        other.cache = Cache(folder)
        return other

    def forget(self, recording: Recording) -> None:
        """Remove a recording's embeddings from the cache."""
        self.cache.forget(recording.fingerprint)

    def survey(self, recording: Recording) -> Survey:
        """A recording's exact content, faults and key frames. Its files are read again only if they were touched."""
        try:
            entry = self.cache.survey(recording.fingerprint, stamp(recording))
        except VideoError:  # the files are out of reach, but the cache may know of just one content that they had
            known = {one.digest: one for one in map(Survey.from_arrays, self.cache.surveys(recording.fingerprint))}
            if len(known) != 1:
                raise
            return known.popitem()[1]
        for shard in entry.read():
            return Survey.from_arrays(shard)
        found = survey(recording)
        self.cache.survey(recording.fingerprint, found.stamp).add(found.to_arrays())
        return found

    def embed(self, recording: Recording, times: ArrayLike, progress: Progress = silent) -> Embeddings:
        """The frames that are on screen at the times, in the order given."""
        table = Table(check_times(recording, times))
        content = self.survey(recording)
        entry = self.cache.frames(recording.fingerprint, content.digest, self.features, self.precision)
        for shard in entry.read():
            table.fill(shard)
        if (cached := table.filled) < len(table.times):
            report = partial(progress, f"Embedding {recording.name}")
            report(0, len(table.times) - cached)
            gpu = self.device if self.device.type == "cuda" and not content.faults else None
            frames = feed(recording, table.missing(), self.preprocessing, self._frozen.decoders, gpu)
            with frames as ready, saving_to(entry, partial(content.check, recording)) as save:
                for shard in self._shards(ready):
                    save(shard)
                    table.fill(shard)
                    report(table.filled - cached, len(table.times) - cached)
        return self._embeddings(table.times, table.columns, recording.duration, content.faults)

    def embed_frames(self, frames: Iterable[tuple[float, Picture]]) -> Embeddings:
        """Timed pictures from anywhere, such as a live feed. The result is that of `embed`, but nothing is cached."""
        pictures = ((time, as_picture(picture)) for time, picture in frames)
        view = self.preprocessing.view
        columns = joined([*self._shards(Frame(time, time, sketch(one), view(one)) for time, one in pictures)])
        times = np.array(columns.get("start", ()), np.float64)
        step = np.median(np.diff(times)) if len(times) > 1 else 1.0
        return self._embeddings(times, columns, float(times[-1] + step) if len(times) else 0.0)

    def embed_pictures(self, pictures: Iterable[Picture]) -> Float[Tensor, "frames dim"]:
        """The pooled vectors of pictures from anywhere."""
        views = [self.preprocessing.view(as_picture(picture)) for picture in pictures]
        return self._frozen.embed_views(views)["vector"] if views else torch.empty(0, self.dim)

    def patch_grid(self, picture: Picture) -> Float[Tensor, "rows columns width"]:
        """One picture's unit patch tokens, unmerged. They tile the picture, once its black margins are cut."""
        return self._frozen.patch_grid(self.preprocessing.view(as_picture(picture)))

    def views(self, recording: Recording, times: ArrayLike) -> UInt8[Tensor, "frames height width 3"]:
        """What the backbone sees of the frames at these times."""
        table = Table(check_times(recording, times))
        with feed(recording, table.missing(), self.preprocessing, self._frozen.decoders) as frames:
            for frame in frames:
                table.fill({name: np.asarray(value)[None] for name, value in frame._asdict().items()})
        return torch.from_numpy(table.columns["view"])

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
            columns = dict(zip(Frame._fields, zip(*batch, strict=True), strict=True))
            columns |= self._frozen.embed_views(columns.pop("view"))
            yield {name: np.asarray(column) for name, column in columns.items()}

    def _embeddings(
        self, times: np.ndarray, columns: Shard, duration: float, faults: Sequence[Exclusion] = ()
    ) -> Embeddings:
        columns = columns or self._no_frames()
        vectors, sketches = torch.from_numpy(columns["vector"]), columns["sketch"]
        patches = torch.from_numpy(columns["patches"]) if "patches" in columns else None
        excluded = exclusions(times, sketches, duration, faults, columns["vector"])
        return Embeddings(times, vectors, shows_nothing(sketches), duration, patches, excluded, sketches)

    def _no_frames(self) -> Shard:
        columns: Shard = {
            "vector": np.empty((0, self.dim), np.float32),
            "sketch": np.empty((0, SKETCH_BYTES), np.uint8),
        }
        shape = self.features.patches, self.backbone.patch_dim
        return {**columns, "patches": np.empty((0, *shape), np.int8)} if all(shape) else columns

    def _frozen_for(self, features: FeatureSpec, weights: Weights | None = None) -> FrozenBackbone:
        """Embedders of the same features share a tower. Adapted ones are not kept, since there may be any number."""
        if weights_hash(weights) != features.tuned:
            raise AlfSurgError(f"{features}: the backbone's adapted weights are missing, or are not those described.")
        frozen = FrozenBackbone(self.backbone, features, self.precision, self.device, weights)
        return frozen if weights else self._towers.setdefault(features, frozen)
