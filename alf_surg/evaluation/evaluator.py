"""Setting a run up and carrying it out. Its file is named by a hash of its setup, so only the same run is reused."""

import hashlib
import json
import time
from dataclasses import asdict
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

import alf_surg
from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Segment, Timeline, runs, sample_times
from alf_surg.corpora.shots import Shot
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.evaluation.benchmark import Benchmark
from alf_surg.evaluation.experiments import Run
from alf_surg.evaluation.task import Encoder, Supervision, Task
from alf_surg.model.methods import METHODS

FORMAT_VERSION = 1
RECORDINGS_IN_MEMORY = 80
"""One corpus, embedded by one backbone."""


class Outcome(NamedTuple):
    setup: dict[str, Any]
    predictions: dict[str, list[tuple[float, float, str]]]
    """Each test video's `(start, end, phase)` rows."""
    cpu_seconds: float

    def timeline(self, video: str) -> Timeline:
        return Timeline(video, tuple(Segment(*row) for row in self.predictions[video]))

    def save(self, out: Path) -> None:
        write_text(out / file_name(self.setup), json.dumps({"format_version": FORMAT_VERSION, **self._asdict()}))


def file_name(setup: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps([FORMAT_VERSION, setup], sort_keys=True).encode()).hexdigest()
    return f"runs/{setup['method']['recipe']}-{digest[:16]}.json"


def load_outcome(path: Path) -> Outcome | None:
    """None if the run has not been made, or its file is damaged."""
    try:
        return Outcome(*map(json.loads(path.read_bytes()).__getitem__, Outcome._fields))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


class Evaluator:
    """Holds what runs share: the backbones, the shots and recently used embeddings."""

    def __init__(self, precision: str, encoder_steps: int | None = None, progress: Progress = silent) -> None:
        self.encoder_steps, self.progress = encoder_steps, progress
        self._open, self._shots = cache(partial(Embedder, precision=precision)), cache(_shots)
        self.embed = lru_cache(RECORDINGS_IN_MEMORY)(self._embed)

    def after_fork(self) -> None:
        """An embedder's threads do not survive a fork, and the progress bars stay with the parent."""
        self._open.cache_clear()
        self.progress = silent

    def embedder(self, backbone: str, method: str = "") -> Embedder:
        embedder = self._open(backbone)
        return embedder.using(METHODS[method].feature_spec(embedder)) if method else embedder

    def task(self, run: Run) -> Task:
        """What the run's method is given: its own kind of labels, and nothing of the test operations."""
        (benchmark, backbone, _, shots, frames), learner, fold = run.condition, run.condition.learner, run.corpus
        labels, validation = self._shots(benchmark, run.fold, learner.labels, shots, frames, run.seed)
        if len(shown := {stretch.phase for stretch in labels} or set(fold.procedure.names)) < 2:
            raise AlfSurgError(f"{benchmark.title}: the training labels ({fold.split}) show fewer than two phases.")
        return Task(
            procedure=fold.procedure.keep(shown),
            recordings={each.name: each for each in (*fold.recordings_of("train"), *fold.recordings_of("validation"))},
            training=fold.splits["train"],
            labels=labels,
            validation=validation,
            fps=benchmark.fps,
            chunk_frames=frames or 1,
            seed=run.seed,
            step_limit=self.encoder_steps if learner.encoder is Encoder.TRAINED else None,
            open_embedder=partial(self.embedder, backbone, learner.method),
            embed=partial(self.embed, backbone, learner.method, benchmark.fps),
            progress=self.progress,
        )

    def setup(self, run: Run) -> dict[str, Any]:
        """Everything that the run's predictions depend on."""
        learner, fold, task = run.condition.learner, run.corpus, self.task(run)
        embedder = task.open_embedder() if run.condition.backbone else None
        weights = embedder and {"features": asdict(embedder.features), "precision": embedder.precision}
        return {
            "version": alf_surg.__version__,
            "method": {"recipe": learner.fit.__name__, **learner.settings},
            "weights": embedder and weights and asdict(embedder.pin) | weights,
            "preprocessing": embedder and asdict(embedder.preprocessing),
            "prompts": task.procedure.to_dict(),
            "split": {name: {each.name: each.fingerprint for each in fold.recordings_of(name)} for name in fold.splits},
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
        predictions, names = {}, task.procedure.names
        for recording in run.corpus.recordings_of("test"):
            choice, edges = predict(recording), [*task.times(recording).tolist(), recording.duration]
            predictions[recording.name] = [(edges[a], edges[b], names[choice[a]]) for a, b in runs(choice)]
        return Outcome(self.setup(run), predictions, time.process_time() - started)

    def _embed(self, backbone: str, method: str, fps: float, recording: Recording) -> Embeddings:
        return self.embedder(backbone, method).embed(recording, sample_times(recording.duration, fps), self.progress)


def _shots(benchmark: Benchmark, number: int, labels: Supervision, *size: int) -> tuple[list[Shot], list[Shot]]:
    fold = benchmark.folds[number]
    if labels is Supervision.ALL:
        training = fold.labels_of("train")
        return [Shot(name, each.start, each.end, each.phase) for name in training for each in training[name]], []
    return (
        benchmark.support(fold, *size) if labels is not Supervision.NONE else [],
        benchmark.validation(fold, *size) if labels is Supervision.VALIDATION else [],
    )
