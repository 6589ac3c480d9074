"""A polyp mask for each frame, as in CVC-ClinicDB, and the probe of how much it depends on motion."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from alf_surg.core.atomic import atomic_path
from alf_surg.core.progress import Progress
from alf_surg.data.polyps import load_cvc, load_mask_folder
from alf_surg.fprl.downstream.models import EndoMambaForSegmentation, EndoMambaForTask
from alf_surg.fprl.downstream.task import Defaults, Example, Framing, Row, Scores, Task, infer, named_images, read_image

LONGEST_SEQUENCE = 25
"""Frames. Longer ones are tested in pieces, as none that is trained on is longer."""
DISTURBED_PERCENTS = (20, 50, 80)
"""Of a sequence's frames."""
MAX_SHIFT = 0.05
"""Of a picture's side."""
NOISE = 0.05 * 255

Disturbance = Callable[[Example, np.random.Generator], Example]


class Segmentation(Task):
    model_class = EndoMambaForSegmentation
    labels = ("background", "polyp")

    def __init__(self, root: Path, published: bool) -> None:
        super().__init__(root, published)
        stills = (root / "masks").is_dir()
        self.data = load_mask_folder(root) if stills else load_cvc(root, published=published)
        self.defaults = Defaults(epochs=150, batch_size=8 if stills else 1, learning_rate=1e-4)

    def example(self, row: Row, size: int, generator: np.random.Generator) -> Example:
        return framed(row, Framing.draw(generator, has_up=False), size)

    def collate(self, examples: list[Example]) -> Example:
        shortest = min(len(example["masks"]) for example in examples)
        return super().collate([{key: clip[:shortest] for key, clip in example.items()} for example in examples])

    def test(self, model: EndoMambaForTask, out: Path, progress: Progress) -> Scores:
        """Dice of each frame at its mask's own size or, as published, of each sequence at the model's."""
        size, scores = model.config.input_size, []
        for row in self.test_rows(progress):
            odds = polyp_odds(model, Framing().pictures([read_image(path) for path in row["images"]], size))
            masks = [read_mask(path) for path in row["masks"]]
            found = [
                _save(odd, mask.size, out / f"{Path(path).stem}.png")
                for odd, mask, path in zip(odds, masks, row["images"], strict=True)
            ]
            if self.published:
                truth = np.stack([np.asarray(mask.resize((size, size), Image.Resampling.NEAREST)) for mask in masks])
                scores.append(published_dice(truth[..., 0] == 255, odds.numpy() > 0))
            else:
                scores += [dice(np.asarray(mask)[..., 0] > 127, own) for mask, own in zip(masks, found, strict=True)]
        return {"dice": float(np.mean(scores))}

    @staticmethod
    def predict(model: EndoMambaForTask, sources: Sequence[Path], out: Path) -> None:
        for name, image in named_images(sources):
            [odds] = polyp_odds(model, Framing().pictures([image], model.config.input_size))
            _save(odds, image.size, out / f"{name}.png")


def dice(truth: NDArray[np.bool_], prediction: NDArray[np.bool_]) -> float:
    """Finding nothing where there is nothing is right."""
    total = truth.sum() + prediction.sum()
    return float(200 * (truth & prediction).sum() / total) if total else 100.0


def published_dice(truth: NDArray[np.bool_], prediction: NDArray[np.bool_]) -> float:
    """FPRL's rule for a sequence: where the truth is empty, any prediction is right and none is wrong."""
    return dice(truth, prediction) if truth.any() else 100.0 * bool(prediction.any())


def read_mask(path: str) -> Image.Image:
    """White on black. A mask may also be saved as ones on zeros."""
    mask = read_image(path)
    return mask.point(lambda value: 255 * value) if np.asarray(mask).max() == 1 else mask


def framed(row: Row, framing: Framing, size: int) -> Example:
    masks = framing.pictures([read_mask(path) for path in row["masks"]], size)[:, 0] > 127
    return {"pictures": framing.pictures([read_image(path) for path in row["images"]], size), "masks": masks.long()}


def polyp_odds(model: EndoMambaForTask, pictures: Tensor) -> Tensor:
    """Log-odds `[frames, size, size]` for one sequence."""
    logits = torch.cat([infer(model, piece[None])["logits"][0] for piece in pictures.split(LONGEST_SEQUENCE)])
    return (logits[:, 1] - logits[:, 0]).cpu()


def _save(odds: Tensor, size: tuple[int, int], path: Path) -> np.ndarray:
    mask = interpolate(odds[None, None], size[::-1], mode="bilinear")[0, 0].numpy() > 0
    with atomic_path(path) as draft:
        Image.fromarray(mask).convert("L").save(draft)
    return mask


def jitter(frames: Example, generator: np.random.Generator) -> Example:
    """Shake the camera: shift each frame, with its mask, and repeat the edge."""
    count, _, size = frames["masks"].shape
    reach = round(MAX_SHIFT * size)
    shifts = torch.from_numpy(generator.integers(-reach, reach + 1, (count, 2, 1)))
    lines = (torch.arange(size) + shifts).clamp(0, size - 1)
    at = (lines[:, 0, :, None] * size + lines[:, 1, None]).view(count, 1, -1)
    return {key: clip.reshape(count, -1, size**2).take_along_dim(at, 2).view_as(clip) for key, clip in frames.items()}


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
    cases = product((jitter, shuffle, noise, combined), DISTURBED_PERCENTS)
    trials = {f"{kind.__name__}_{percent}_drop": (kind, percent) for kind, percent in cases}
    calm, disturbed = 0.0, dict.fromkeys(trials, 0.0)
    for row in task.test_rows(progress):
        sequence = framed(row, Framing(), model.config.input_size)
        calm += _total_dice(model, sequence)
        for name, trial in trials.items():
            disturbed[name] += _total_dice(model, disturb(sequence, *trial, generator))
    return {name: 100 * (1 - total / calm) if calm else 0.0 for name, total in disturbed.items()}


def _total_dice(model: EndoMambaForTask, sequence: Example) -> float:
    return sum(map(dice, sequence["masks"].numpy() > 0, polyp_odds(model, sequence["pictures"]).numpy() > 0))
