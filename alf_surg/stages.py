"""The stages from frames to a timeline, and the method that fits them. Subclass one to put your own in its place.

frames -> backbone -> Features -> Scorer -> Decoder -> Timeline
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import torch
from jaxtyping import Float, Int
from scipy.special import softmax
from torch import Tensor, nn
from transformers.utils import ModelOutput

from alf_surg.core.arrays import Floats, Indices
from alf_surg.core.features import FeatureSpec
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.embedding.embeddings import Embeddings

if TYPE_CHECKING:
    from accelerate import Accelerator

    from alf_surg.embedding.embedder import Embedder
    from alf_surg.model.configuration import AlfSurgConfig
    from alf_surg.model.modeling import AlfSurgForPhaseRecognition


class Operation(NamedTuple):
    """One recording's embeddings, with whatever was labelled of it."""

    embeddings: Embeddings
    labels: Timeline

    def frame_labels(self, phases: Sequence[str]) -> Indices:
        """The index of each embedded frame's phase, or `UNLABELED`."""
        return self.labels.indices_at(self.embeddings.times, phases)


class Posterior(NamedTuple):
    probabilities: Floats
    """`frames phases`. A frame's phase is the likeliest, and its confidence that phase's probability."""
    unfamiliar: bool = False
    """Whether the recording is out of distribution."""
    paths: Indices | None = None
    """`draws frames`: the phases of whole timelines, drawn as often as they are likely."""
    slip: float = 0.0
    """The share of their boundaries that may lie anywhere, for reasons that the decoder does not model."""
    remaining: tuple[float, float, float] | None = None
    """In a stream: the seconds to the operation's end that it has a chance of 5%, 50% and 95% to stay under."""


@dataclass
class PhaseRecognitionOutput(ModelOutput):
    """ALF-Surg's scorer adds the rest to `logits` if `output_details=True`. Entries for padding atoms mean nothing."""

    loss: Float[Tensor, ""] | None = None
    logits: Float[Tensor, "batch phases"] | None = None
    chunks: Float[Tensor, "batch dim"] | None = None
    prototypes: Float[Tensor, "phases dim"] | None = None
    attention: Float[Tensor, "batch phases atoms frames"] | None = None
    presence: Float[Tensor, "batch phases atoms"] | None = None
    matches: Float[Tensor, "batch phases atoms"] | None = None
    gates: dict[str, Tensor] | None = None


class Features(nn.Module):
    """What the scorer sees of each frame. This one passes the backbone's pooled vector on."""

    knows_phases = True
    """If not, one that has been fitted serves any set of phases."""

    def forward(
        self, vectors: Float[Tensor, "*frames dim"], patches: Int[Tensor, "*frames patches dim"] | None = None
    ) -> Float[Tensor, "*frames width"]:
        return vectors

    def fit(self, recordings: Sequence[Embeddings], seed: int = 0) -> None:
        """The default method calls this first, to learn what needs no labels."""


class Scorer(nn.Module):
    """From `[batch, window, width]` features to `[batch, phases]` logits."""

    window = 1
    """How many consecutive sampled frames it reads for one moment."""
    reads_sketches = False
    """If so, each frame's features end in the brightness of its sketch's cells."""
    has_loss = False
    """If so, it takes the labels too, and returns a `PhaseRecognitionOutput`."""
    texts: tuple[tuple[str, ...], ...] = ()
    """Each phase's texts, if the output's `matches` with them have a part in the logits."""

    @property
    def fitted(self) -> bool:
        return True

    def fit(self, features: Float[Tensor, "frames width"], memberships: Float[Tensor, "frames phases"]) -> None:
        """The default method calls this with how much each frame belongs to each phase, once it has self-trained."""


Step = Callable[[Floats, Embeddings], Posterior]
"""Decodes the next frame of a stream from its `[1, phases]` scores."""


class Decoder(nn.Module):
    """From a recording's scores to probabilities. This one takes each frame alone."""

    learns = False
    """Whether it has a `fit`, for which whole recordings are embedded."""

    def forward(self, scores: Floats, frames: Embeddings, labels: Indices | None = None) -> Posterior:
        """`scores` are `[frames, phases]`. `labels` are a person's, and `UNLABELED` elsewhere."""
        return Posterior(softmax(scores, -1))

    def stream(self) -> Step:
        """A fresh decoder of one frame after another, which knows only the past."""
        return self

    def restart(self, scores: Floats, frames: Embeddings, breaks: Sequence[int] = ()) -> int | None:
        """The frame at which a second operation starts, if it can tell. `breaks` are the frames that follow one."""
        return None

    def stride(self, fps: float, duration: float) -> int:
        """Of how many sampled frames it needs just one, away from the changes of phase."""
        return 1

    def fit(self, scores: Sequence[Floats], operations: Sequence[Operation], progress: Progress = silent) -> None:
        """Learn from a fitted scorer's scores for each operation."""


class Statistics(nn.Module):
    """Named tensors that are saved with the model, and keep their precision when it is cast."""

    def __init__(self, shapes: dict[str, list[int]], bits: int = 32) -> None:
        super().__init__()
        self.shapes, self.bits = shapes, bits
        dtype = {16: torch.float16, 32: torch.float32}[bits]
        for name, shape in shapes.items():
            self.register_buffer(name.replace(".", "/"), torch.zeros(shape, dtype=dtype))

    def keep(self, **values: Any) -> None:
        for name, value in values.items():
            self.tensors()[name].copy_(torch.as_tensor(value))

    def tensors(self) -> dict[str, Tensor]:
        return dict(zip(self.shapes, self.buffers(), strict=True))

    def arrays(self) -> dict[str, Floats]:
        return {name: tensor.cpu().numpy() for name, tensor in self.tensors().items()}

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        return super()._apply(lambda kept: kept.to(fn(kept).device), recurse)


@dataclass(frozen=True)
class FitOptions:
    """What a fit may use besides its operations."""

    embed_texts: Callable[[list[str]], Tensor] | None = None
    seed: int = 0
    steps: int | None = None
    """Of gradient descent, for a method that takes any. By default its own number."""
    accelerator: "Accelerator | None" = None
    progress: Progress = field(default=silent, repr=False)
    contradicted: Callable[[str, Segment, str], None] = field(default=lambda *_: None, repr=False)
    """Is told of each row that a fit leaves out: its recording, the row, and the phase that the others point to."""
    check_labels: bool = True
    """Whether to look for such rows."""
    restarted: Callable[[dict[str, float]], None] | None = field(default=None, repr=False)
    """If given, that check first tells it when second operations start, by recording. If any do, it names no row."""


class Method(ABC):
    """One choice of stages, and the way to fit them."""

    backbone: str
    """The default."""
    modules: ClassVar[dict[str, dict[str, Any]]]
    """Its `features`, `scorer` and `decoder`, as a config names them."""
    learns_from_unlabeled = False

    def feature_spec(self, embedder: "Embedder") -> FeatureSpec:
        """What it wants of this backbone."""
        return embedder.features

    def suited(
        self, config: "AlfSurgConfig", labels: Sequence[Timeline], durations: Sequence[float], fps: float | None = None
    ) -> "AlfSurgConfig":
        """A new config, adjusted to each recording's labels and length. A rate that the user gave as `fps` stays."""
        return config

    def evidence(
        self, model: "AlfSurgForPhaseRecognition", patches: Float[Tensor, "patches width"]
    ) -> Float[Tensor, "patches phases"] | None:
        """What each of a frame's patches adds to each phase's score beyond the others', if that can be told."""
        return None

    @abstractmethod
    def labeled_times(self, config: "AlfSurgConfig", labels: Sequence[Timeline]) -> list[Floats]:
        """For each recording, the labelled times that `fit` needs, beside those that the decoder does."""

    @abstractmethod
    def fit(self, model: "AlfSurgForPhaseRecognition", operations: Sequence[Operation], options: FitOptions) -> None:
        """Fit a new model, or add to a fitted one."""
