"""Setting a run up, carrying it out, and saying exactly what it was."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, lru_cache, partial
from typing import Any

import torch

import alf_surg
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import runs, sample_times
from alf_surg.corpora.corpus import Corpus
from alf_surg.corpora.shots import Shot
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.evaluation.grid import Budget, Run
from alf_surg.evaluation.outcomes import Outcome
from alf_surg.evaluation.studies import Study
from alf_surg.evaluation.task import Labels, Sight, Task

RECORDINGS_IN_MEMORY = 80
"""One corpus, embedded by one backbone."""


class Bench:
    """Holds what runs share: the studies, the backbones and recently used embeddings."""

    def __init__(self, studies: Sequence[Study], budget: Budget, precision: str, progress: Progress) -> None:
        self.studies, self.budget, self.progress = {study.title: study for study in studies}, budget, progress
        self.embedder = cache(partial(Embedder, precision=precision))
        self.embed = lru_cache(RECORDINGS_IN_MEMORY)(self._embed)
        self._shots = cache(self._draw)

    def after_fork(self) -> None:
        """An embedder's threads do not survive a fork, and the progress bars stay with the parent."""
        self.embedder.cache_clear()
        self.progress = silent

    def fold(self, run: Run) -> Corpus:
        return self.studies[run.cell.study].folds[run.fold]

    def task(self, run: Run) -> Task:
        """What the run's method is given: its own kind of labels, and nothing of the test operations."""
        cell, fold, fps = run.cell, self.fold(run), self.studies[run.cell.study].fps
        labels, validation = self._shots(run._replace(cell=cell._replace(backbone="", name="")), cell.method.labels)
        shown = {stretch.phase for stretch in labels} or set(fold.procedure.names)
        if len(shown) < 2:
            raise AlfSurgError(f"{cell.study}: the training labels ({fold.split}) show fewer than two phases.")
        return Task(
            procedure=fold.procedure.keep(shown),
            recordings={each.name: each for each in (*fold.recordings_of("train"), *fold.recordings_of("validation"))},
            training=fold.splits["train"],
            labels=labels,
            validation=validation,
            fps=fps,
            chunk_frames=cell.chunk_frames or 1,
            seed=run.seed,
            step_limit=self.budget.encoder_steps if cell.method.sight is Sight.TRAINED else None,
            open_embedder=partial(self.embedder, cell.backbone),
            embed=partial(self.embed, cell.backbone, fps),
            progress=self.progress,
        )

    def setup(self, run: Run) -> dict[str, Any]:
        """Everything that the run's predictions depend on."""
        method, fold, task = run.cell.method, self.fold(run), self.task(run)
        embedder = task.open_embedder() if run.cell.backbone else None
        return {
            "version": alf_surg.__version__,
            "method": {"recipe": method.fit.__name__, **method.settings},
            "weights": embedder and {**asdict(embedder.pin), "precision": embedder.precision},
            "preprocessing": embedder and asdict(embedder.backbone.preprocessing),
            "prompts": task.procedure.to_dict(),
            "split": {
                split: {each.name: each.fingerprint for each in fold.recordings_of(split)} for split in fold.splits
            },
            "fps": task.fps,
            "chunk_frames": run.cell.chunk_frames,
            "seed": run.seed,
            "encoder_steps": task.step_limit,
            "shots": task.labels,
            "validation_shots": task.validation,
        }

    def carry_out(self, run: Run) -> Outcome:
        method, task, started = run.cell.method, self.task(run), time.process_time()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(run.seed)
            predict = method.fit(task, **method.settings)
        predictions = {}
        for recording in self.fold(run).recordings_of("test"):
            choice, edges = predict(recording), [*task.times(recording).tolist(), recording.duration]
            predictions[recording.name] = [
                (edges[a], edges[b], task.procedure.names[choice[a]]) for a, b in runs(choice)
            ]
        return Outcome(predictions, time.process_time() - started)

    def _embed(self, backbone: str, fps: float, recording: Recording) -> Embeddings:
        return self.embedder(backbone).embed(recording, sample_times(recording.duration, fps), self.progress)

    def _draw(self, run: Run, labels: Labels) -> tuple[list[Shot], list[Shot]]:
        study, fold = self.studies[run.cell.study], self.fold(run)
        if labels is Labels.ALL:
            training = fold.labels_of("train")
            return [Shot(name, each.start, each.end, each.phase) for name in training for each in training[name]], []
        size = run.cell.shots, run.cell.chunk_frames, run.seed
        return (
            study.support(fold, *size) if labels is not Labels.NONE else [],
            study.validation(fold, *size) if labels is Labels.VALIDATION else [],
        )
