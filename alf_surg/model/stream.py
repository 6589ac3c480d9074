"""Deciding frame by frame, from the past alone."""

from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from alf_surg.core.arrays import Floats
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.timeline import Exclusion
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.stages import Posterior
from alf_surg.video.exclusions import PICTURE_REASONS, Monitor, overlaid

if TYPE_CHECKING:
    from alf_surg.model.modeling import AlfSurgForPhaseRecognition


class Moment(NamedTuple):
    seconds: float
    phase: str
    confidence: float
    unfamiliar: bool = False
    """Whether the last minutes are unlike anything that the adapter was shown."""
    excluded: str = ""
    """Why this frame is not surgery, if it is not. The phase is then that of the last frame which was."""
    time_in_phase: float = 0.0
    """Seconds since the first frame of surgery that was given this phase after another."""
    remaining: float | None = None
    """The seconds of surgery that are left, if the decoder can tell."""
    remaining_interval: tuple[float, float] | None = None
    """Holds them nine times in ten."""

    @property
    def time(self) -> float:
        """`seconds`, under the name that `live --json` gives it."""
        return self.seconds


class Stream:
    """One operation, taken one embedded frame at a time. Time and memory for a step do not grow."""

    def __init__(self, model: "AlfSurgForPhaseRecognition") -> None:
        model.require_fitted()
        self.model, self._decode = model, model.decoder.stream()
        self._monitor = Monitor(endoscopic=model.config.endoscopic)
        self._chunk: deque[torch.Tensor] = deque(maxlen=model.window)
        phases = len(model.config.phases)
        self._posterior = Posterior(np.full((1, phases), 1 / phases), unfamiliar=True)
        self._lost = 0.0
        self._entered = "", 0.0
        self.last: float | None = None
        """The time of the last frame."""

    @torch.no_grad()
    def step(self, frame: Embeddings) -> Moment:
        """The phase at a single frame."""
        self._chunk.extend([self.model.extract(frame)[0]] * (1 if self._chunk else self.model.window))
        logits = self.model.score_chunks(torch.stack(tuple(self._chunk))[None])["logits"]
        reason = self._advance(logits.cpu().double().numpy(), frame)
        (belief,), unfamiliar = self._posterior[:2]
        now, phase = float(frame.times[0]), self.model.config.phases[belief.argmax()]
        if phase != self._entered[0]:
            self._entered = "" if reason else phase, now
        moment = Moment(now, phase, float(belief.max()), unfamiliar, reason, now - self._entered[1])
        if left := self._posterior.remaining:
            return moment._replace(remaining=left[1], remaining_interval=(left[0], left[2]))
        return moment

    def run(self, scores: Floats, frames: Embeddings) -> tuple[Posterior, tuple[Exclusion, ...]]:
        """A scored recording as it would have been decided live, and what would have been excluded."""
        faults = [stretch for stretch in frames.excluded if stretch.reason not in PICTURE_REASONS]
        self._monitor = Monitor(faults, self.model.config.endoscopic)
        ends = [*frames.times[1:].tolist(), frames.duration]
        excluded, beliefs, unfamiliar = [], [], []
        for row, end in enumerate(ends):
            if reason := self._advance(scores[row : row + 1], frames.take(slice(row, row + 1))):
                excluded.append(Exclusion(float(frames.times[row]), end, reason))
            else:
                unfamiliar.append(self._posterior.unfamiliar)
            beliefs.append(self._posterior.probabilities[0])
        return Posterior(np.array(beliefs), 2 * sum(unfamiliar) > len(unfamiliar)), overlaid([*excluded, *faults])

    def _advance(self, scores: Floats, frame: Embeddings) -> str:
        now, last = float(frame.times[0]), self.last
        if last is not None and not now > last:
            raise AlfSurgError(f"A frame at {now} s came after one at {last} s. Call reset() between operations.")
        self.last = now
        reason = None if frame.sketches is None else self._monitor.step(now, frame.sketches[0])
        if reason and reason not in self.model.config.ignored_exclusions:
            self._lost += 0 if last is None else now - last
            return reason
        self._posterior = self._decode(scores, replace(frame, times=frame.times - self._lost))
        return ""
