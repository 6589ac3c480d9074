"""What the two baselines that train an encoder share: batches of pictures, and a pass over a whole recording."""

import tempfile
from collections.abc import Iterable, Sequence
from itertools import groupby, islice

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import affine_grid, grid_sample

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.embedding.fast.processor import has_bf16
from alf_surg.evaluation.task import LabeledFrame, Task
from alf_surg.training.loop import Batch
from alf_surg.video.frames import frames_at

BATCH_SIZE = 32
SMALLEST_CROP = 0.7
"""Of the picture's side."""


class Pictures:
    """Labelled frames as the encoder sees them. A corpus has too many for memory, so they wait in a nameless file."""

    def __init__(self, frames: Sequence[LabeledFrame], task: Task) -> None:
        frames, self.preprocessing = sorted(frames), task.open_embedder().backbone.preprocessing
        self.labels = torch.tensor([frame.phase for frame in frames])
        try:
            with tempfile.TemporaryFile() as file:
                for video, own in groupby(frames, key=lambda frame: frame.video):
                    for _, picture in frames_at(task.recordings[video], [frame.time for frame in own]):
                        file.write(self.preprocessing.view(picture).numpy().tobytes())
                file.flush()
                self.views = np.memmap(file, np.uint8, "r", shape=(len(frames), *self.preprocessing.crop, 3))
        except OSError as error:
            raise AlfSurgError(f"{tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a larger disk.") from error
        self._waiting: list[int] = []

    def pixels(self, rows: Sequence[int]) -> Float[Tensor, "batch 3 height width"]:
        return self.preprocessing.normalize(torch.from_numpy(self.views[list(rows)]))

    def next_batch(self, _step: int) -> Batch:
        """Randomly cropped and mirrored. No frame comes again before all have come."""
        if len(self._waiting) < BATCH_SIZE:
            self._waiting += torch.randperm(len(self.labels)).tolist()
        rows = [self._waiting.pop(0) for _ in self._waiting[:BATCH_SIZE]]
        return {"pixels": _augmented(self.pixels(rows)), "labels": self.labels[rows]}


def uses_bf16(task: Task) -> bool:
    """An encoder is trained in bf16 if the device has it, unless it would be run frozen in fp32."""
    embedder = task.open_embedder()
    if embedder.precision == "fp32" or embedder.device.type not in ("cpu", "cuda"):
        return False
    return has_bf16() if embedder.device.type == "cpu" else torch.cuda.is_bf16_supported(including_emulation=False)


@torch.no_grad()
def run_encoder(encoder: nn.Module, batches: Iterable[Tensor], task: Task) -> Float[Tensor, "frames dim"]:
    device = task.open_embedder().device
    with torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(task)):
        return torch.cat([encoder.to(device)(pixels.to(device)).float().cpu() for pixels in batches])


def batches_of(recording: Recording, task: Task) -> Iterable[Float[Tensor, "batch 3 height width"]]:
    pictures = (picture for _, picture in frames_at(recording, task.times(recording)))
    while batch := list(islice(pictures, BATCH_SIZE)):
        yield task.open_embedder().backbone.preprocessing(batch)


def _augmented(pixels: Float[Tensor, "batch 3 height width"]) -> Float[Tensor, "batch 3 height width"]:
    sides = torch.empty(len(pixels), 2).uniform_(SMALLEST_CROP, 1)
    shifts = (1 - sides) * torch.empty_like(sides).uniform_(-1, 1)
    sides[torch.rand(len(pixels)) < 0.5, 0] *= -1
    grid = affine_grid(torch.cat([sides.diag_embed(), shifts[..., None]], -1), list(pixels.shape), align_corners=False)
    return grid_sample(pixels, grid, align_corners=False).contiguous(memory_format=torch.channels_last)
