"""Unlabelled recordings as windows of small frames, which are decoded once and then read from the private cache."""

import io
import multiprocessing
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from torch.utils.data import default_collate

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.recording import Recording
from alf_surg.data.views import MIN_WINDOW, Sampling, crop_box, view_offsets
from alf_surg.embedding.cache import Cache
from alf_surg.training.loop import Batch
from alf_surg.video.crop import crop_margins
from alf_surg.video.frames import VideoError, frames_at
from alf_surg.video.stills import Stills

USUAL_RATE = 25.0
"""Frames a second, for a recording that does not say."""
BLOCK = 64
"""Frames that are decoded and kept together."""
FRAMES_A_WINDOW = 15
"""So many frames can be cached in the time that it takes to read one window from a video."""
FEW_FRAMES = 30_000
"""So many are cached however short the run."""
SPARE_DISK = 2_000_000_000
REDRAWS = 10


def frame_count(recording: Recording) -> int:
    if all(isinstance(part, Stills) for part in recording.parts):
        return sum(len(part.files) for part in recording.parts if isinstance(part, Stills))
    return max(1, round(recording.duration * (recording.rate or USUAL_RATE)))


def images_at(recording: Recording, times: ArrayLike) -> Iterator[Image.Image]:
    return (Image.fromarray(crop_margins(picture)) for _, picture in frames_at(recording, times))


class Footage:
    """Every frame passes through the same small JPEG, kept or not, so the cache never changes a result."""

    def __init__(self, recordings: Sequence[Recording], sampling: Sampling) -> None:
        self.recordings = [recording for recording in recordings if frame_count(recording) >= MIN_WINDOW]
        short = ", ".join(recording.name for recording in recordings if frame_count(recording) < MIN_WINDOW)
        if not self.recordings:
            raise AlfSurgError(f"{short or 'The videos'}: pre-training needs at least {MIN_WINDOW} frames in a row.")
        if short:
            warn(f"Left out, for having fewer than {MIN_WINDOW} frames: {short}.")
        self.sampling, self.lengths = sampling, [frame_count(recording) for recording in self.recordings]
        durations = np.array([recording.duration for recording in self.recordings])
        self._chances = durations / durations.sum()
        self._cache, self._name = Cache(), "pictures-{}x{}".format(*sampling.frame_size)
        self._room = multiprocessing.Value("q", 0)  # bytes, shared with the workers

    def cache_frames(self, windows: int, cap: float, processes: int = 1) -> None:
        """Keep frames from now on, if that many windows repay it. Other videos' frames give way to the `cap`."""
        if sum(self.lengths) > max(FEW_FRAMES, FRAMES_A_WINDOW * windows):
            return
        ours = {(recording.fingerprint, self._name) for recording in self.recordings}
        held = {(one.fingerprint, one.backbone): one.size for one in self._cache.holdings()}
        held = {key: size for key, size in held.items() if key[1].startswith("pictures-")}
        needed = sum(self.lengths) * np.prod(self.sampling.frame_size) / 4  # at 2 bits a pixel
        for other in sorted(held.keys() - ours):
            if needed + sum(held[key] for key in held.keys() - ours) > cap:
                shutil.rmtree(self._cache.pictures(*other).folder, ignore_errors=True)
                del held[other]
        disk = shutil.disk_usage(next(path for path in (self._cache.folder / "_").parents if path.exists()))
        self._room.value = int(min(cap - sum(held.values()), disk.free - SPARE_DISK) / processes)

    def draw(self, count: int, generator: np.random.Generator) -> Batch:
        """A batch of windows, each with a crop that is yet to be made. Every second of footage is equally likely."""
        return default_collate([self._readable_window(generator) for _ in range(count)])

    def read(self, video: int, frames: Sequence[int]) -> list[Image.Image]:
        """The frames of these rising numbers, stretched to one size. Each one's `comment` is its true aspect ratio."""
        jpegs: dict[str, np.ndarray] = {}
        for block in sorted({frame // BLOCK for frame in frames}):
            jpegs |= self._block(video, block)
        jpegs |= self._decode(video, [frame for frame in frames if str(frame) not in jpegs])
        return [Image.open(io.BytesIO(jpegs[str(frame)].tobytes())) for frame in frames]

    def _readable_window(self, generator: np.random.Generator) -> Batch:
        """One damaged stretch in an archive must not end a run, which would meet it again on resuming."""
        for _ in range(REDRAWS):
            try:
                return self._window(generator)
            except VideoError as error:
                warn(f"{error} Another window is drawn instead.")
        return self._window(generator)

    def _window(self, generator: np.random.Generator) -> Batch:
        video = generator.choice(len(self.lengths), p=self._chances)
        window = min(self.sampling.window, self.lengths[video])
        start = int(generator.integers(self.lengths[video] - window + 1))
        frames = [start + offset for offset in view_offsets(window, self.sampling.frames_per_view, generator)]
        images = self.read(video, frames)
        aspect = float(images[len(images) // 2].info["comment"]) if self.sampling.square_crops else 1
        return {
            "pictures": np.stack(images),  # type: ignore[arg-type]
            "box": np.array(crop_box(aspect, generator), np.float32),
            "frames": np.array([(video, frame) for frame in frames]),
        }

    def _block(self, video: int, block: int) -> dict[str, np.ndarray]:
        entry = self._cache.pictures(self.recordings[video].fingerprint, f"{self._name}/{block}")
        jpegs = dict(next(entry.read(), {}))
        if not jpegs and self._room.value > 0:
            with suppress(AlfSurgError):  # with damage near by, or a full disk, frames are read one by one
                jpegs = self._decode(video, range(self.lengths[video])[block * BLOCK :][:BLOCK])
                with self._room.get_lock():
                    self._room.value = room = self._room.value - sum(len(jpeg) + 100 for jpeg in jpegs.values())
                if room >= 0:
                    entry.add(jpegs)
        return jpegs

    def _decode(self, video: int, frames: Sequence[int]) -> dict[str, np.ndarray]:
        recording, jpegs = self.recordings[video], {}
        times = (np.array(frames) + 0.5) * recording.duration / self.lengths[video]
        for frame, image in zip(frames, images_at(recording, times), strict=False):
            small, file = image.resize(self.sampling.frame_size, Image.Resampling.BILINEAR), io.BytesIO()
            small.save(file, "jpeg", quality=90, comment=f"{image.width / image.height:.4f}")
            jpegs[str(frame)] = np.frombuffer(file.getvalue(), np.uint8)
        return jpegs
