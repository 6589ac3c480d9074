"""The default decoder: the order of phases, their lengths, and how far a recording's scores can be believed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from alf_surg.core.arrays import Floats, Indices
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import UNLABELED
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.stages import Decoder, Operation, Posterior, Statistics, Step
from alf_surg.workflow.cells import Cells, stride
from alf_surg.workflow.distribution import distances, has_stalled, is_far_out, limit
from alf_surg.workflow.emission import Observed
from alf_surg.workflow.hmm import RULED_OUT, likeliest
from alf_surg.workflow.offline import decode, doubted
from alf_surg.workflow.online import ForwardFilter
from alf_surg.workflow.pace import gives_lengths
from alf_surg.workflow.restart import find_restart
from alf_surg.workflow.self_training import self_train
from alf_surg.workflow.settings import HMMSettings
from alf_surg.workflow.site import Site
from alf_surg.workflow.training_set import TrainingSet

if TYPE_CHECKING:
    from alf_surg.model.configuration import AlfSurgConfig


class HMMDecoder(Decoder):
    learns = True

    def __init__(self, config: "AlfSurgConfig", settings: HMMSettings = HMMSettings()) -> None:
        super().__init__()
        self.procedure, self.settings, self.fps = config.get_procedure(), settings, config.fps
        phases = len(config.phases)
        self.statistics = Statistics(Site.shapes(phases, config.dim))
        self.calibration = Statistics({"weight": [phases, phases], "bias": [phases]})

    @property
    def site(self) -> Site | None:
        """None until it is fitted."""
        site = Site(self.settings, **self.statistics.arrays())
        return site if site.seconds else None

    def keep(self, site: Site, weight: Floats | None = None, bias: Floats | float = 0.0) -> None:
        """`scores @ weight + bias` must have unit variance and no mean, as the ridge's scores have of themselves."""
        self.statistics.keep(**{name: getattr(site, name) for name in self.statistics.shapes})
        self.calibration.keep(weight=np.eye(len(site.shares)) if weight is None else weight, bias=bias)

    def fit(self, scores: Sequence[Floats], operations: Sequence[Operation], progress: Progress = silent) -> None:
        data = TrainingSet.gather(operations, scores, self.procedure, self.settings, self.fps, self.site)
        contrast = np.eye(len(self.procedure.phases)) - 1 / len(self.procedure.phases)
        weight = contrast / ((data.features @ contrast).std(0) + 1e-9)
        fixed = [(example.features - data.center) @ weight for example in data.examples]
        self.keep(self_train(data, lambda _: fixed, progress)[0], weight, -data.center @ weight)

    def stride(self, fps: float, duration: float) -> int:
        return stride(1 / fps, duration, self.settings)

    def forward(self, scores: Floats, frames: Embeddings, labels: Indices | None = None) -> Posterior:
        site, scores, settings = self._fitted_site(), self._calibrated(scores), self.settings
        chance, shown = np.full(scores.shape, 1 / scores.shape[1]), ~frames.blank | bool(site.shows_blank)
        if not shown.any():
            return Posterior(_leaning(chance, np.full(len(scores), site.shares.argmax())), unfamiliar=True)

        cells = Cells.over(frames.times, frames.duration, settings, self.fps)
        far = distances(frames.vectors.numpy(), site.means, float(site.variance))
        far_cells, seen = cells.pool(far[:, None], shown)
        far_out = is_far_out(far_cells[seen], cells.seconds, settings.distribution)
        usable = shown & (far_out | (far < settings.distribution.outlier))
        vectors, filled = cells.pool(frames.vectors.numpy(), usable)
        told = None if labels is None else cells.label(labels)
        observed = Observed(cells.pool(scores, usable)[0], filled, cells.seconds, told, vectors)
        beliefs, paths, reading = decode(observed, site)

        evidence = reading.correct(scores) * usable[:, None]
        if labels is not None:
            evidence[labels != UNLABELED, labels[labels != UNLABELED]] -= RULED_OUT
        choice = cells.place(likeliest(beliefs, paths, settings.present_share), evidence)
        if far_out or has_stalled(vectors[filled], cells.seconds, site):
            return Posterior(_leaning(chance, choice), unfamiliar=True)

        beliefs = doubted(beliefs, observed, reading, settings)[cells.of_frame]
        beliefs[shown & ~usable] = chance[0]
        slip = float(np.clip(np.log(frames.duration / site.seconds / settings.unusually_long), 0, 0.6))
        return Posterior(_leaning(beliefs, choice), paths=paths[:, cells.of_frame], slip=slip)

    def restart(self, scores: Floats, frames: Embeddings, breaks: Sequence[int] = ()) -> int | None:
        cells, every = Cells.over(frames.times, frames.duration, self.settings, self.fps), np.ones(len(scores), bool)
        pooled, vectors = (cells.pool(values, every) for values in (self._calibrated(scores), frames.vectors.numpy()))
        observed = Observed(*pooled, cells.seconds, vectors=vectors[0])
        cell = find_restart(observed, self._fitted_site(), cells.of_frame[list(breaks)])
        return None if cell is None else int(np.searchsorted(cells.of_frame, cell))

    def stream(self) -> Step:
        site, settings = self._fitted_site(), self.settings.distribution
        forward_filter = ForwardFilter(site, tight=gives_lengths(self.procedure))
        last, far_seconds, shown_seconds = None, 0.0, 0.0

        def step(scores: Floats, frame: Embeddings) -> Posterior:
            nonlocal last, far_seconds, shown_seconds
            elapsed, last = 1 / self.fps if last is None else frame.times[0] - last, frame.times[0]
            far = distances(frame.vectors.numpy(), site.means, float(site.variance))[0]
            if shown := site.shows_blank or not frame.blank[0]:
                kept = np.exp(-elapsed / settings.memory_seconds)
                far_seconds = kept * far_seconds + elapsed * (far > limit(shown_seconds, settings))
                shown_seconds = kept * shown_seconds + elapsed
            usable = shown and far < settings.outlier
            belief = forward_filter.step(self._calibrated(scores)[0] if usable else None, elapsed)[None]
            choice = np.array([forward_filter.phase])
            if far_seconds >= settings.stream_share * shown_seconds:  # as well while nothing has been shown
                return Posterior(_leaning(np.ones_like(belief), choice), unfamiliar=True)
            return Posterior(_leaning(belief, choice), remaining=forward_filter.remaining())

        return step

    def _fitted_site(self) -> Site:
        if (site := self.site) is None:
            raise AlfSurgError("This adapter's decoder has not been fitted, so it cannot predict. Make one with `fit`.")
        return site

    def _calibrated(self, scores: Floats) -> Floats:
        calibration = self.calibration.arrays()
        return scores @ calibration["weight"] + calibration["bias"]


def _leaning(weights: Floats, choice: Indices) -> Floats:
    """Probabilities in which each frame's chosen phase is the likeliest, if only just."""
    chosen = np.eye(weights.shape[1], dtype=bool)[choice]
    weights = np.where(chosen, weights.max(1, keepdims=True) * (1 + 1e-4), weights)
    return weights / weights.sum(1, keepdims=True)
