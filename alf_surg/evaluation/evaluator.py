"""Setting a run up, carrying it out, and saying exactly what it was."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import torch

import alf_surg
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Segment, Timeline, runs, sample_times
from alf_surg.corpora.corpus import Corpus
from alf_surg.corpora.shots import Shot
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.evaluation.benchmark import Benchmark
from alf_surg.evaluation.experiments import Budget, Run
from alf_surg.evaluation.task import Encoder, Supervision, Task
from alf_surg.model.methods import METHODS

RECORDINGS_IN_MEMORY = 80
"""One corpus, embedded by one backbone."""


class Outcome(NamedTuple):
    predictions: dict[str, list[tuple[float, float, str]]]
    """Each test video's `(start, end, phase)` rows."""
    cpu_seconds: float

    def timeline(self, video: str) -> Timeline:
        return Timeline(video, tuple(Segment(*row) for row in self.predictions[video]))


class Evaluator:
    """Holds what runs share: the benchmarks, the backbones and recently used embeddings."""

    def __init__(self, benchmarks: Sequence[Benchmark], budget: Budget, precision: str, progress: Progress) -> None:
        self.benchmarks, self.budget, self.progress = (
            {benchmark.title: benchmark for benchmark in benchmarks},
            budget,
            progress,
        )
        self._open = cache(partial(Embedder, precision=precision))
        self.embed = lru_cache(RECORDINGS_IN_MEMORY)(self._embed)
        self._shots = cache(self._draw)

    def after_fork(self) -> None:
        """An embedder's threads do not survive a fork, and the progress bars stay with the parent."""
        self._open.cache_clear()
        self.progress = silent

    def embedder(self, backbone: str, method: str = "") -> Embedder:
        embedder = self._open(backbone)
        return embedder.using(METHODS[method].feature_spec(embedder)) if method else embedder

    def fold(self, run: Run) -> Corpus:
        return self.benchmarks[run.condition.benchmark].folds[run.fold]

    def task(self, run: Run) -> Task:
        """What the run's method is given: its own kind of labels, and nothing of the test operations."""
        condition, fold, fps = run.condition, self.fold(run), self.benchmarks[run.condition.benchmark].fps
        labels, validation = self._shots(
            run._replace(condition=condition._replace(backbone="", name="")), condition.learner.labels
        )
        shown = {stretch.phase for stretch in labels} or set(fold.procedure.names)
        if len(shown) < 2:
            raise AlfSurgError(f"{condition.benchmark}: the training labels ({fold.split}) show fewer than two phases.")
        return Task(
            procedure=fold.procedure.keep(shown),
            recordings={each.name: each for each in (*fold.recordings_of("train"), *fold.recordings_of("validation"))},
            training=fold.splits["train"],
            labels=labels,
            validation=validation,
            fps=fps,
            chunk_frames=condition.chunk_frames or 1,
            seed=run.seed,
            step_limit=self.budget.encoder_steps if condition.learner.encoder is Encoder.TRAINED else None,
            open_embedder=partial(self.embedder, condition.backbone, condition.learner.method),
            embed=partial(self.embed, condition.backbone, condition.learner.method, fps),
            progress=self.progress,
        )

    def setup(self, run: Run) -> dict[str, Any]:
        """Everything that the run's predictions depend on."""
        learner, fold, task = run.condition.learner, self.fold(run), self.task(run)
        embedder = task.open_embedder() if run.condition.backbone else None
        return {
            "version": alf_surg.__version__,
            "method": {"recipe": learner.fit.__name__, **learner.settings},
            "weights": embedder
            and {**asdict(embedder.pin), "features": asdict(embedder.features), "precision": embedder.precision},
            "preprocessing": embedder and asdict(embedder.preprocessing),
            "prompts": task.procedure.to_dict(),
            "split": {
                split: {each.name: each.fingerprint for each in fold.recordings_of(split)} for split in fold.splits
            },
            "fps": task.fps,
            "chunk_frames": run.condition.chunk_frames,
            "seed": run.seed,
            "encoder_steps": task.step_limit,
            "shots": task.labels,
            "validation_shots": task.validation,
        }

    def fit_and_predict(self, run: Run) -> Outcome:
        learner, task, started = run.condition.learner, self.task(run), time.process_time()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(run.seed)
            predict = learner.fit(task, **learner.settings)
        predictions = {}
        for recording in self.fold(run).recordings_of("test"):
            choice, edges = predict(recording), [*task.times(recording).tolist(), recording.duration]
            predictions[recording.name] = [
                (edges[a], edges[b], task.procedure.names[choice[a]]) for a, b in runs(choice)
            ]
        return Outcome(predictions, time.process_time() - started)

    def _embed(self, backbone: str, method: str, fps: float, recording: Recording) -> Embeddings:
        return self.embedder(backbone, method).embed(recording, sample_times(recording.duration, fps), self.progress)

    def _draw(self, run: Run, labels: Supervision) -> tuple[list[Shot], list[Shot]]:
        benchmark, fold = self.benchmarks[run.condition.benchmark], self.fold(run)
        if labels is Supervision.ALL:
            training = fold.labels_of("train")
            return [Shot(name, each.start, each.end, each.phase) for name in training for each in training[name]], []
        size = run.condition.shots, run.condition.chunk_frames, run.seed
        return (
            benchmark.support(fold, *size) if labels is not Supervision.NONE else [],
            benchmark.validation(fold, *size) if labels is Supervision.VALIDATION else [],
        )
