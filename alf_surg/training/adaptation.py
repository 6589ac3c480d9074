"""Adapting a backbone to a site: its last blocks learn, under jitter, the phases that the frozen fit believes in."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from accelerate import Accelerator
from jaxtyping import Float
from torch import Tensor, nn
from transformers.utils import ModelOutput

from alf_surg.backbones.backbone import Weights
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.fast.accelerate import accelerated
from alf_surg.embedding.fast.processor import has_bf16, has_onednn
from alf_surg.embedding.fast.transformer import is_known_block
from alf_surg.embedding.threads import single_threaded_pool
from alf_surg.training.augmentation import jittered
from alf_surg.training.checkpoint import Checkpoint
from alf_surg.training.loop import Batch, Recipe, train

MAX_WEIGHTS = 7_500_000
"""At two bytes each, they leave an adapter under 20 MB."""
MAX_FRAMES = 2000
"""Held in memory, at 150 kB each for 224 pixels."""


@dataclass(frozen=True)
class Adaptation:
    blocks: int = 2
    """How many of the last are trained, as far as `MAX_WEIGHTS` allows."""
    steps: int = 240
    batch_size: int = 16
    learning_rate: float = 3e-4
    label_smoothing: float = 0.1


class Beliefs(NamedTuple):
    """What a fit made of some frames of one recording."""

    recording: Recording
    times: Float[np.ndarray, " frames"]
    probabilities: Float[np.ndarray, "frames phases"]


class Classifier(nn.Module):
    """A tower with a head that is thrown away afterwards. A phase also scores by the few patches that show it best."""

    def __init__(self, tower: nn.Module, pooled: nn.Linear, patch_dim: int, label_smoothing: float) -> None:
        super().__init__()
        self.tower, self.pooled, self.label_smoothing = tower, pooled, label_smoothing
        self.patches = nn.Parameter(torch.zeros(patch_dim, pooled.out_features))

    def forward(self, pixels: Tensor, targets: Float[Tensor, "batch phases"]) -> ModelOutput:
        vectors, tokens = self.tower(pixels)
        with torch.autocast(pixels.device.type, enabled=False):
            best = (tokens.flatten(1, 2).float() @ self.patches).topk(8, dim=1).values.mean(1)
            logits = self.pooled(F.normalize(vectors.float(), dim=-1)) + best
            return ModelOutput(loss=F.cross_entropy(logits, targets, label_smoothing=self.label_smoothing))


class FrozenBlocks(nn.Module):
    """A tower's first blocks on a processor: in its fastest format, a frame a core."""

    def __init__(self, blocks: nn.ModuleList, precision: str) -> None:
        super().__init__()
        self.pool = single_threaded_pool(torch.get_num_threads())
        self.run = accelerated(nn.Sequential(*blocks), precision, torch.device("cpu"), self.pool).forward

    def forward(self, tokens: Float[Tensor, "batch tokens width"], *_: Any, **__: Any) -> Tensor:
        return torch.cat(list(self.pool.map(self.run, tokens.float().split(1))))


@contextmanager
def adapting(
    embedder: Embedder,
    beliefs: Sequence[Beliefs],
    settings: Adaptation = Adaptation(),
    seed: int = 0,
    accelerator: Accelerator | None = None,
    progress: Progress = silent,
) -> Iterator[Weights]:
    """The trained blocks' weights. Until the block ends well, the cache keeps a checkpoint to go on from."""
    tower, trained = _trainable_tower(embedder, settings.blocks)
    chosen = _balanced(beliefs, min(MAX_FRAMES, settings.steps * settings.batch_size), seed)
    targets = torch.from_numpy(np.concatenate([one.probabilities for one in chosen])).float()
    vectors = torch.cat([embedder.embed(one.recording, one.times).vectors for one in chosen])
    views = torch.cat([embedder.views(one.recording, one.times) for one in chosen])
    head = _ridge(vectors, targets)
    model = Classifier(tower, head, embedder.backbone.patch_dim, settings.label_smoothing).to(embedder.device)
    chances, process = _chances(targets.double().numpy()), accelerator.process_index if accelerator else 0

    def batch(number: int) -> Batch:
        rows = np.random.default_rng([seed, number, process]).choice(len(views), settings.batch_size, p=chances)
        return {"views": views[rows], "targets": targets[rows]}

    def to_inputs(batch: Batch) -> Batch:
        return {"pixels": embedder.preprocessing.normalize(jittered(batch["views"])), "targets": batch["targets"]}

    bf16 = has_bf16() if embedder.device.type == "cpu" else torch.cuda.is_bf16_supported(False)
    recipe = Recipe(settings.steps, settings.learning_rate, warmup=0.1, floor=0.1, bf16=bf16, seed=seed)
    run = repr(
        (asdict(settings), seed, embedder.features, embedder.precision, accelerator and accelerator.num_processes)
    )
    key = hashlib.sha256(run.encode() + vectors.numpy().tobytes() + targets.numpy().tobytes()).hexdigest()[:32]
    checkpoint = Checkpoint(embedder.cache.checkpoint(key), {})
    options: Any = {"accelerator": accelerator, "checkpoint": checkpoint, "to_inputs": to_inputs, "progress": progress}
    train(model, batch, recipe, task="Adapting the backbone", **options)
    yield {name: weight.detach().cpu().half() for name, weight in trained.items()}
    checkpoint.path.unlink(missing_ok=True)


def _trainable_tower(embedder: Embedder, count: int) -> tuple[nn.Module, dict[str, nn.Parameter]]:
    """The tower, and the parameters of its last blocks by the names that the backbone knows them by."""
    tower: Any = embedder.backbone.load_tower(replace(embedder.features, patches=1)).requires_grad_(False)
    blocks = next(one for one in tower.modules() if isinstance(one, nn.ModuleList) and len(one))
    count = min(count, len(blocks), MAX_WEIGHTS // sum(weight.numel() for weight in blocks[-1].parameters()))
    if not count:
        raise AlfSurgError(f"{embedder.pin.id}: one block of it would make an adapter larger than 20 MB.")
    blocks[-count:].requires_grad_(True)
    trained = {name: weight for name, weight in tower.model.named_parameters() if weight.requires_grad}
    if embedder.device.type == "cpu" and has_onednn() and len(blocks) > count and is_known_block(blocks[0]):
        blocks[0] = FrozenBlocks(blocks[:-count], embedder.precision)
        del blocks[1:-count]
    return tower, trained


def _chances(probabilities: Float[np.ndarray, "frames phases"]) -> Float[np.ndarray, " frames"]:
    """Of drawing each frame, so that every phase comes up as often, and mostly where it is surest."""
    sure = probabilities**2
    shares = (sure / np.maximum(sure.sum(0), 1)).sum(1)
    return shares / shares.sum()


def _balanced(beliefs: Sequence[Beliefs], most: int, seed: int) -> list[Beliefs]:
    """At most that many of the frames, with the rare phases' kept first."""
    chances = _chances(np.concatenate([one.probabilities for one in beliefs]))
    kept = np.zeros(len(chances), bool)
    kept[np.random.default_rng(seed).choice(len(chances), min(most, len(chances)), replace=False, p=chances)] = True
    parts = np.split(kept, np.cumsum([len(one.times) for one in beliefs])[:-1])
    pairs = zip(beliefs, parts, strict=True)
    return [Beliefs(one.recording, one.times[part], one.probabilities[part]) for one, part in pairs if part.any()]


def _ridge(vectors: Float[Tensor, "frames dim"], targets: Float[Tensor, "frames phases"]) -> nn.Linear:
    """A head that is right from the start, since a random one's gradients would spoil the features."""
    weights = torch.from_numpy(_chances(targets.double().numpy())).float()[:, None]
    center = (weights * vectors).sum(0)
    centered = vectors - center
    spread = centered.T @ (weights * centered)
    penalty = spread.trace() / len(spread) * torch.eye(len(spread)) + 1e-8 * torch.eye(len(spread))
    head = nn.Linear(len(spread), targets.shape[1])
    head.weight.data = 6 * torch.linalg.solve(spread + penalty, centered.T @ (weights * targets)).T.contiguous()
    head.bias.data = -head.weight.data @ center
    return head
