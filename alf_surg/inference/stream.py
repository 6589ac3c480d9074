"""Deciding frame by frame, from the past alone."""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from alf_surg.core.errors import AlfSurgError
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition
from alf_surg.workflow.familiarity import STRANGE_FRAME, limit, strangeness
from alf_surg.workflow.online import Tracker

MEMORY_SECONDS = 300.0
"""How far back the feed is judged for being unfamiliar."""
STRANGE_SHARE = 0.75


class Moment(NamedTuple):
    seconds: float
    phase: str
    confidence: float
    unfamiliar: bool = False
    """Whether the last minutes are unlike anything that the adapter was shown."""


class Stream:
    """Takes one embedded frame at a time. Time and memory for a step do not grow."""

    def __init__(self, model: AlfSurgForPhaseRecognition) -> None:
        model.require_fitted()
        self.model, self._phases = model, model.config.phases
        self._tracker = model.workflow and Tracker(model.workflow())
        self.reset()

    def reset(self) -> None:
        """Start a new operation."""
        self._chunk: deque[Tensor] = deque(maxlen=self.model.config.chunk_frames)
        self._last: float | None = None
        self._strange_seconds = self._shown_seconds = 0.0
        if self._tracker:
            self._tracker.reset()

    def step(self, vector: Float[Tensor, " dim"], seconds: float | None = None, *, blank: bool = False) -> Moment:
        """The phase now. Without `seconds`, frames are taken to come at the adapter's rate."""
        spacing = 1 / self.model.config.fps
        now = seconds if seconds is not None else 0.0 if self._last is None else self._last + spacing
        elapsed = spacing if self._last is None else now - self._last
        if not elapsed > 0:
            raise AlfSurgError(f"A frame at {now} s came after one at {self._last} s. Call reset() between operations.")
        self._last = now
        belief = self._track(self._tracker, vector.numpy(), elapsed, blank) if self._tracker else self._match(vector)
        # True as well while the feed has shown nothing but blank frames.
        unfamiliar = self._tracker is not None and self._strange_seconds >= STRANGE_SHARE * self._shown_seconds
        confidence = 1 / len(belief) if unfamiliar else float(belief.max())
        return Moment(now, self._phases[belief.argmax()], confidence, unfamiliar)

    def _track(self, tracker: Tracker, vector: np.ndarray, elapsed: float, blank: bool) -> np.ndarray:
        site = tracker.site
        if blank and not site.shows_blank:
            return tracker.step(None, elapsed)
        distance = strangeness(vector[None], site.centre + site.means, float(site.variance))[0]
        kept = np.exp(-elapsed / MEMORY_SECONDS)
        self._strange_seconds = float(kept * self._strange_seconds + elapsed * (distance > limit(self._shown_seconds)))
        self._shown_seconds = float(kept * self._shown_seconds + elapsed)
        return tracker.step(site.score(vector) if distance < STRANGE_FRAME else None, elapsed)

    @torch.inference_mode()
    def _match(self, vector: Tensor) -> np.ndarray:
        """The paper's method, on the chunk that ends at this frame."""
        self._chunk.extend([vector] * (1 if self._chunk else self.model.config.chunk_frames))
        frames = torch.stack(tuple(self._chunk))[None].to(self.model.device, self.model.dtype)
        return self.model(frames).logits[0].double().softmax(-1).cpu().numpy()
