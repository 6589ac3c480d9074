"""Files of each size: videos, labels, embeddings in the cache, and an adapter. Each is made when first asked for."""

import os
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from alf_surg import Embedder, Recording, fit
from alf_surg.backbones.untrained import save_untrained
from alf_surg.embedding.cache import Entry, Shard
from alf_surg.embedding.merging import as_bytes
from alf_surg.functional import unit
from alf_surg.labels.write import to_csv
from alf_surg.video.find import find_recordings
from alf_surg.video.scene import PHASES, Scene
from alf_surg.video.sketch import SKETCH_BYTES
from alf_surg.video.write import write_video
from benchmarks.speed.lengths import DIM, PATCHES, join, save_backbone
from benchmarks.width.sizes import MANY_PHASES, MINUTE, SHORT, USUAL, Size
from tests.hub.server import Hub

RATE = 5
KINDS = 8
"""Of footage, and of embeddings. More recordings than that share them on the disk."""
SHARD_FRAMES = 128
"""About what the default backbone embeds between two saves."""
TEACHERS = {size.phases: size for size in (SHORT, USUAL, MANY_PHASES)}
SCENE, *LOOKS = unit(torch.randn(1 + max(TEACHERS), DIM, generator=torch.Generator().manual_seed(0)))


class Site(NamedTuple):
    """One size's files. `folder` is a corpus for `evaluate` and a classification data set for `finetune`."""

    folder: Path
    videos: Path
    labels: Path
    truth: Path
    procedure: Path

    @property
    def video(self) -> Path:
        return min(self.videos.iterdir())


class Inputs:
    def __init__(self, scratch: Path, hub: Hub) -> None:
        self.scratch, self.hub = scratch, hub
        self.tiny = save_untrained(scratch / "tiny")
        self.backbone = save_backbone(scratch / "backbone")
        self.embedder = Embedder(self.backbone)
        self.embedder = self.embedder.using(self.embedder.backbone.patch_features)
        self.site, self.adapter = cache(self._site), cache(self._adapter)
        self._clip, self._entry = cache(self._render), cache(self._embed)

    def out(self) -> Path:
        """A path that does not exist yet."""
        return Path(tempfile.mkdtemp(dir=self.scratch), "out")

    def _site(self, size: Size) -> Site:
        folder = self.out()
        site = Site(folder, folder / "videos", folder / "labels.csv", folder / "truth.csv", folder / "procedure.yaml")
        site.videos.mkdir(parents=True)
        for seed, name in enumerate(size.names):
            kinds = np.random.default_rng([seed, *size[:3]]).integers(KINDS, size=size.seconds // MINUTE)
            clips = [self._clip(kind, MINUTE) for kind in kinds] or [self._clip(seed, size.seconds)]
            join(clips, site.videos / f"{name}.mp4")
        site.labels.write_text(to_csv(size.labels))
        site.truth.write_text(to_csv(size.truth))
        size.procedure.save(site.procedure)
        _write_splits(folder / "splits", size)
        for seed, recording in enumerate(find_recordings(site.videos)):
            self._fill_cache(recording, size, seed)
        return site

    def _adapter(self, phases: int) -> Path:
        """It knows any site with that many phases."""
        site, out = self.site(TEACHERS[phases]), self.out()
        fit(site.videos, site.labels, out=out, procedure=site.procedure, backbone=self.embedder, estimate=False)
        return out

    def _render(self, seed: int, seconds: int) -> Path:
        scene, phase, path = Scene(seed), PHASES[seed % len(PHASES)], self.scratch / f"{seed}-{seconds}.mp4"
        times = np.arange(seconds * RATE) / RATE
        write_video(path, (scene.picture(phase, time / seconds, time)[::4, ::4].copy() for time in times), RATE)
        return path

    def _embed(self, size: Size, seed: int) -> Entry:
        entry = Entry(self.scratch / "shards", self.scratch / "shards" / f"{size}-{seed}")
        for shard in _shards(size, torch.Generator().manual_seed(1 + seed)):
            entry.add(shard)
        return entry

    def _fill_cache(self, recording: Recording, size: Size, seed: int) -> None:
        embedder, digest = self.embedder, self.embedder.survey(recording).digest
        folder = embedder.cache.frames(recording.fingerprint, digest, embedder.features, embedder.precision).folder
        folder.mkdir(parents=True, exist_ok=True)
        for shard in self._entry(size, seed % KINDS).folder.iterdir():
            if not (folder / shard.name).exists():
                os.link(shard, folder / shard.name)


def _shards(size: Size, generator: torch.Generator) -> Iterator[Shard]:
    """A row a second. Each phase is a direction under noise, and each sketch shows something filmed that moves."""
    looks = torch.stack(LOOKS[: size.phases])
    for seconds in torch.arange(size.seconds).split(SHARD_FRAMES):
        phases = ((seconds + 1) * size.phases - 1) // size.seconds
        noise = unit(torch.randn(len(seconds), 1 + PATCHES, DIM, generator=generator))
        tokens, starts = unit(3 * SCENE + 0.3 * looks[phases, None] + noise), seconds.double().numpy()
        sketches = torch.randint(100, 200, (len(seconds), SKETCH_BYTES), generator=generator, dtype=torch.uint8)
        sketches[:, :2] = torch.tensor([0, 190])
        columns = {"sketch": sketches, "vector": tokens[:, 0].contiguous(), "patches": as_bytes(tokens[:, 1:])}
        yield {"start": starts, "end": starts + 1, **{name: column.numpy() for name, column in columns.items()}}


def _write_splits(folder: Path, size: Size) -> None:
    """Two classes by turns. Every twentieth recording is for the test."""
    lines = [f"{name}.mp4,{number % 2}" for number, name in enumerate(size.names)]
    folder.mkdir()
    (folder / "val.txt").write_text("\n".join(lines[::20]))
    (folder / "train.txt").write_text("\n".join(line for number, line in enumerate(lines) if number % 20))
