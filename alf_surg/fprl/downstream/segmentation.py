"""A polyp mask for each frame, as in CVC-ClinicDB."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from alf_surg.core.atomic import atomic_path
from alf_surg.core.progress import Progress
from alf_surg.data.polyps import load_cvc, load_mask_folder
from alf_surg.fprl.downstream.models import EndoMambaForSegmentation, EndoMambaForTask
from alf_surg.fprl.downstream.pictures import Framing, named_images, read_image
from alf_surg.fprl.downstream.regions import dice, published_dice
from alf_surg.fprl.downstream.task import Defaults, Example, Row, Scores, Task, infer

LONGEST_SEQUENCE = 25
"""Frames. Longer ones are tested in pieces, as none that is trained on is longer."""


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
