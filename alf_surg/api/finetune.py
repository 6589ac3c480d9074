"""Fine-tune a student for one of FPRL's four downstream tasks, score it, and predict with it."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import save

from alf_surg.core.atomic import atomic_path, write_text
from alf_surg.core.errors import AlfSurgError, require_choice
from alf_surg.core.progress import Progress, silent
from alf_surg.embedding.precision import choose_device
from alf_surg.fprl.base import Source
from alf_surg.fprl.downstream.classification import Classification
from alf_surg.fprl.downstream.detection import Detection
from alf_surg.fprl.downstream.models import EndoMambaForTask, load_encoder
from alf_surg.fprl.downstream.phases import Phases
from alf_surg.fprl.downstream.segmentation import Segmentation, probe_motion
from alf_surg.fprl.downstream.task import Scores, Task, to_inputs
from alf_surg.fprl.encoders import EndoMambaModel, new_student
from alf_surg.fprl.run import Run, Tracker, require_positive
from alf_surg.training.loop import Recipe
from alf_surg.training.workers import sparing_cores

TASKS: dict[str, type[Task]] = {
    "classification": Classification,
    "segmentation": Segmentation,
    "detection": Detection,
    "phases": Phases,
}

StrPath = str | os.PathLike[str]


class Finetuned(NamedTuple):
    model: EndoMambaForTask
    scores: Scores
    """In percent. Among several processes, only the first has them."""


def finetune(
    task: str,
    data: StrPath,
    out: StrPath,
    *,
    encoder: Source | None = None,
    size: str | None = None,
    protocol: str = "sound",
    steps: int | None = None,
    batch_size: int | None = None,
    accumulate: int = 1,
    learning_rate: float | None = None,
    input_size: int | None = None,
    precision: str = "auto",
    seed: int = 0,
    workers: int | None = None,
    save_every: int | None = None,
    tracker: Tracker | None = None,
    motion_probe: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Finetuned:
    """Train from `encoder`, or from random weights of that `size`, and score the last step's model on the test split.

    `out` gets the model, and in `test/` the scores and predictions of each protocol. Called again, it resumes.
    """
    require_choice("task", task, TASKS)
    require_choice("protocol", protocol, ("sound", "published"))
    if motion_probe and task != "segmentation":
        raise AlfSurgError(f"The motion probe measures Dice, so it goes with segmentation and not with {task}.")
    out = Path(out)
    require_positive(steps=steps, batch_size=batch_size)
    run = Run(out, accumulate, learning_rate, precision, seed, workers, save_every, tracker, overwrite)
    job = TASKS[task](Path(data), protocol == "published")
    student = _student(encoder, size, seed)
    defaults = job.defaults_for(student.config)
    batch_size = batch_size or defaults.batch_size
    steps = steps or defaults.steps(len(job.data["train"]), batch_size * run.batches_a_step)
    input_size = input_size or defaults.input_size or student.config.image_size
    torch.manual_seed(seed)
    model = job.model_class.from_encoder(student, job.labels, input_size)

    recipe = Recipe(steps, defaults.learning_rate, weight_decay=0.05, warmup=0.05, floor=0.0)
    start = hashlib.sha256(save(student.state_dict())).hexdigest()
    settings: dict[str, object] = {"task": task, "data": job.fingerprint, "encoder": start}
    settings |= {"input_size": input_size, "batch_size": batch_size}
    draw = partial(job.batch, input_size, batch_size)
    run.train(model, draw, recipe, settings, progress, to_inputs=to_inputs, task="Fine-tuning")
    if not run.is_main:
        return Finetuned(model, {})
    model.config.history = model.config.history | {"fine-tuning": task, "fine-tuning steps": steps}
    model.save_pretrained(out)
    # Never some predictions of this model and some of the last.
    with atomic_path(out / "test" / protocol) as draft, sparing_cores(model):
        scores = job.test(model.to(run.device), draft, progress)
        if motion_probe and isinstance(job, Segmentation):
            scores |= probe_motion(model, job, seed, progress)
    report = {"format_version": 1, "task": task, "protocol": protocol, "steps": steps, "scores": scores}
    write_text(out / "test" / f"{protocol}.json", json.dumps(report, indent=2))
    return Finetuned(model, scores)


def predict_task(
    task: str, model: Source, sources: Sequence[StrPath], out: StrPath, *, overwrite: bool = False
) -> None:
    """Run a fine-tuned model over unlabelled videos or pictures, and write what it finds in the folder `out`."""
    require_choice("task", task, TASKS)
    loaded = TASKS[task].model_class.from_pretrained(model).to(choose_device(None))
    with atomic_path(out) as draft, sparing_cores(loaded):
        TASKS[task].predict(loaded, [Path(source) for source in sources], draft)
        for file in () if overwrite else filter(Path.is_file, draft.rglob("*")):
            if (earlier := Path(out, file.relative_to(draft))).exists():
                raise AlfSurgError(f"{earlier}: exists already. Choose another folder, or say --overwrite.")


def _student(encoder: Source | None, size: str | None, seed: int) -> EndoMambaModel:
    if (encoder is None) == (size is None):
        raise AlfSurgError("Give either --encoder, to start from its weights, or --size, to start from random ones.")
    student = load_encoder(encoder) if encoder is not None else new_student(str(size), seed)
    if not isinstance(student, EndoMambaModel):
        raise AlfSurgError(f"{encoder}: is VideoMamba, the teacher. Fine-tuning takes the student, EndoMamba.")
    return student
