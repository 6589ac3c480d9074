"""The motion-bias probe: how much Dice a model loses when a sequence's motion is disturbed, but not what it shows."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from alf_surg.core.progress import Progress
from alf_surg.fprl.downstream.models import EndoMambaForTask
from alf_surg.fprl.downstream.pictures import Framing
from alf_surg.fprl.downstream.regions import dice
from alf_surg.fprl.downstream.segmentation import Segmentation, framed, polyp_odds
from alf_surg.fprl.downstream.task import Example, Scores

PERCENTS = (20, 50, 80)
"""Of a sequence's frames."""
MAX_SHIFT = 0.05
"""Of a picture's side."""
NOISE = 0.05 * 255

Disturbance = Callable[[Example, np.random.Generator], Example]


def jitter(frames: Example, generator: np.random.Generator) -> Example:
    """Shake the camera: shift each frame, with its mask, and repeat the edge."""
    count, _, size = frames["masks"].shape
    reach = round(MAX_SHIFT * size)
    shifts = torch.from_numpy(generator.integers(-reach, reach + 1, (count, 2, 1)))
    lines = (torch.arange(size) + shifts).clamp(0, size - 1)

    def shifted(clip: Tensor) -> Tensor:
        return torch.stack(
            [frame[..., rows[:, None], columns] for frame, (rows, columns) in zip(clip, lines, strict=True)]
        )

    return {key: shifted(clip) for key, clip in frames.items()}


def shuffle(frames: Example, generator: np.random.Generator) -> Example:
    order = torch.from_numpy(generator.permutation(len(frames["masks"])))
    return {key: clip[order] for key, clip in frames.items()}


def noise(frames: Example, generator: np.random.Generator) -> Example:
    """Grain that differs from frame to frame."""
    grain = torch.from_numpy(generator.normal(0, NOISE, frames["pictures"].shape))
    return frames | {"pictures": (frames["pictures"] + grain).round().clamp(0, 255).byte()}


def combined(frames: Example, generator: np.random.Generator) -> Example:
    return noise(shuffle(jitter(frames, generator), generator), generator)


def disturb(sequence: Example, disturbance: Disturbance, percent: int, generator: np.random.Generator) -> Example:
    """Apply a disturbance to that share of the frames, drawn at random."""
    count = len(sequence["masks"])
    chosen = torch.from_numpy(generator.permutation(count)[: int(count * percent / 100 + generator.random())])
    if not len(chosen):
        return sequence
    changed = disturbance({key: clip[chosen] for key, clip in sequence.items()}, generator)
    return {key: clip.index_copy(0, chosen, changed[key]) for key, clip in sequence.items()}


def probe_motion(model: EndoMambaForTask, task: Segmentation, seed: int, progress: Progress) -> Scores:
    """The drop in Dice, in percent of the undisturbed Dice, under names such as `jitter_20_drop`."""
    generator = np.random.default_rng(seed)
    trials = {
        f"{kind.__name__}_{percent}_drop": (kind, percent)
        for kind in (jitter, shuffle, noise, combined)
        for percent in PERCENTS
    }
    calm, disturbed = 0.0, dict.fromkeys(trials, 0.0)
    for row in task.test_rows(progress):
        sequence = framed(row, Framing(), model.config.input_size)
        calm += _total_dice(model, sequence)
        for name, trial in trials.items():
            disturbed[name] += _total_dice(model, disturb(sequence, *trial, generator))
    return {name: 100 * (1 - total / calm) if calm else 0.0 for name, total in disturbed.items()}


def _total_dice(model: EndoMambaForTask, sequence: Example) -> float:
    return sum(map(dice, sequence["masks"].numpy() > 0, polyp_odds(model, sequence["pictures"]).numpy() > 0))
