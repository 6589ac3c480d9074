"""Files of each size: videos, labels, embeddings in the cache, and an adapter. Each is made when first asked for."""

import struct
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from alf_surg import Embedder, Recording, fit
from alf_surg.backbones.untrained import save_untrained
from alf_surg.embedding.cache import Shard
from alf_surg.functional import unit
from alf_surg.labels.write import to_csv
from alf_surg.video.find import find_recordings
from alf_surg.video.write import write_video
from benchmarks.speed.lengths import DIM, join, save_backbone
from benchmarks.width.sizes import MANY_PHASES, MINUTE, SHORT, USUAL, Size
from tests.hub.server import Hub

RATE = 25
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
        self.site, self.adapter, self._footage = map(cache, (self._site, self._adapter, self._encode))

    def out(self) -> Path:
        """A path that does not exist yet."""
        return Path(tempfile.mkdtemp(dir=self.scratch), "out")

    def _site(self, size: Size) -> Site:
        folder = self.out()
        site = Site(folder, folder / "videos", folder / "labels.csv", folder / "truth.csv", folder / "procedure.yaml")
        site.videos.mkdir(parents=True)
        for name in size.names:
            (site.videos / f"{name}.mp4").write_bytes(self._footage(size.seconds) + _free_box(f"{size} {name}"))
        site.labels.write_text(to_csv(size.labels))
        site.truth.write_text(to_csv(size.truth))
        size.procedure.save(site.procedure)
        _write_splits(folder / "splits", size)
        for seed, recording in enumerate(find_recordings(site.videos)):
            self._fill_cache(recording, size, seed)
        return site

    def _adapter(self, phases: int) -> Path:
        """It knows any site with that many phases. Its training steps are few, since they change no cost."""
        site, out = self.site(TEACHERS[phases]), self.out()
        fit(
            site.videos, site.labels, out=out, procedure=site.procedure, backbone=self.embedder, steps=1, estimate=False
        )
        return out

    def _encode(self, seconds: int) -> bytes:
        clip, whole = self.scratch / "clip.mp4", self.scratch / "whole.mp4"
        frames = range(min(seconds, MINUTE) * RATE)
        write_video(clip, (np.full((48, 64, 3), 40 + frame % 170, np.uint8) for frame in frames), RATE)
        if seconds <= MINUTE:
            return clip.read_bytes()
        join([clip] * (seconds // MINUTE), whole)
        return whole.read_bytes()

    def _fill_cache(self, recording: Recording, size: Size, seed: int) -> None:
        entry = self.embedder.cache.frames(recording.fingerprint, self.embedder.features, self.embedder.precision)
        for shard in _shards(size, torch.Generator().manual_seed(1 + seed)):
            entry.add(shard)


def _shards(size: Size, generator: torch.Generator) -> Iterator[Shard]:
    """A row a second. Each phase is a direction under noise."""
    looks = torch.stack(LOOKS[: size.phases])
    for seconds in torch.arange(size.seconds).split(SHARD_FRAMES):
        phases = ((seconds + 1) * size.phases - 1) // size.seconds
        noise = unit(torch.randn(len(seconds), DIM, generator=generator))
        vectors, starts = unit(3 * SCENE + 0.3 * looks[phases] + noise), seconds.double().numpy()
        yield {"start": starts, "end": starts + 1, "blank": np.zeros(len(starts), bool), "vector": vectors.numpy()}


def _free_box(text: str) -> bytes:
    """Padding that MP4 allows at its end, which makes a copy another recording."""
    return struct.pack(">I4s", 8 + len(text), b"free") + text.encode()


def _write_splits(folder: Path, size: Size) -> None:
    """Two classes by turns. Every twentieth recording is for the test."""
    lines = [f"{name}.mp4,{number % 2}" for number, name in enumerate(size.names)]
    folder.mkdir()
    (folder / "val.txt").write_text("\n".join(lines[::20]))
    (folder / "train.txt").write_text("\n".join(line for number, line in enumerate(lines) if number % 20))
