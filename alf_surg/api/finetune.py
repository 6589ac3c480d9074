"""Fine-tune a student for one of FPRL's four downstream tasks, score it, and predict with it."""

import json
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from alf_surg.core.atomic import atomic_path, write_text
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.progress import Progress, silent
from alf_surg.embedding.precision import choose_device
from alf_surg.fprl import session
from alf_surg.fprl.base import Source
from alf_surg.fprl.downstream.classification import Classification
from alf_surg.fprl.downstream.detection import Detection
from alf_surg.fprl.downstream.models import EndoMambaForTask, load_encoder
from alf_surg.fprl.downstream.motion import probe_motion
from alf_surg.fprl.downstream.phases import Phases
from alf_surg.fprl.downstream.segmentation import Segmentation
from alf_surg.fprl.downstream.task import Scores, Task, to_inputs
from alf_surg.fprl.encoders import EndoMambaModel
from alf_surg.fprl.pretraining import new_student
from alf_surg.training.checkpoint import FILE_NAME, Checkpoint
from alf_surg.training.loop import Recipe, train

TASKS: dict[str, type[Task]] = {
    "classification": Classification,
    "segmentation": Segmentation,
    "detection": Detection,
    "phases": Phases,
}
PROTOCOLS = ("sound", "published")
SCHEDULE: dict[str, Any] = {"weight_decay": 0.05, "warmup": 0.05, "floor": 0.0}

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
    workers: int = 0,
    save_every: int | None = None,
    tracker: session.Tracker | None = None,
    motion_probe: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Finetuned:
    """Train from `encoder`, or from random weights of that `size`, and score the last step's model on the test split.

    `out` gets the model, and in `test/` the scores and predictions of each protocol. Called again, it resumes.
    """
    out, kind = Path(out), _task(task)
    if protocol not in PROTOCOLS:
        raise AlfSurgError(f"{protocol}: no such protocol. Choose from {', '.join(PROTOCOLS)}.")
    if motion_probe and kind is not Segmentation:
        raise AlfSurgError(f"The motion probe measures Dice, so it goes with segmentation and not with {task}.")
    session.require_positive(
        steps=steps, batch_size=batch_size, accumulate=accumulate, learning_rate=learning_rate, save_every=save_every
    )
    session.check_folder(out, overwrite)
    accelerator = session.start_accelerator(out, tracker)
    job = kind(Path(data), protocol == "published")
    student = _student(encoder, size, seed)
    defaults = job.defaults_for(student.config)
    batch_size = batch_size or defaults.batch_size
    steps = steps or defaults.steps(len(job.data["train"]), batch_size * accumulate * accelerator.num_processes)
    bf16 = session.wants_bf16(precision, accelerator)
    rate = learning_rate or defaults.learning_rate
    recipe = Recipe(steps, rate, **SCHEDULE, accumulate=accumulate, bf16=bf16, seed=seed)
    input_size = input_size or defaults.input_size or student.config.image_size
    torch.manual_seed(seed)
    model = kind.model_class.from_encoder(student, job.labels, input_size)

    settings = session.settings_of(recipe, batch_size, accelerator) | {
        "task": task,
        "data": job.fingerprint,
        "encoder": session.weights_hash(student),
        "input_size": input_size,
    }
    with session.tracked(accelerator, settings):
        history = train(
            model,
            partial(job.batch, input_size, batch_size, (seed, accelerator.process_index)),
            recipe,
            accelerator=accelerator,
            checkpoint=Checkpoint(out / FILE_NAME, settings, save_every, resume=not overwrite),
            workers=workers,
            to_inputs=to_inputs,
            task="Fine-tuning",
            progress=progress,
        )
    if not accelerator.is_main_process:
        return Finetuned(model, {})
    model.config.history = model.config.history | {"fine-tuning": task, "fine-tuning steps": steps}
    model.save_pretrained(out)
    session.write_losses(history, out)
    with atomic_path(out / "test" / protocol) as draft:  # never some predictions of this model and some of the last
        scores = job.test(model.to(accelerator.device), draft, progress)
    if motion_probe and isinstance(job, Segmentation):
        scores |= probe_motion(model, job, seed, progress)
    report = {"format_version": 1, "task": task, "protocol": protocol, "steps": steps, "scores": scores}
    write_text(out / "test" / f"{protocol}.json", json.dumps(report, indent=2))
    return Finetuned(model, scores)


def predict_task(
    task: str, model: Source, sources: Sequence[StrPath], out: StrPath, *, overwrite: bool = False
) -> None:
    """Run a fine-tuned model over unlabelled videos or pictures, and write what it finds in the folder `out`."""
    kind = _task(task)
    loaded = kind.model_class.from_pretrained(model).to(choose_device(None))
    with atomic_path(out) as draft:
        kind.predict(loaded, [Path(source) for source in sources], draft)
        for file in () if overwrite else filter(Path.is_file, draft.rglob("*")):
            if (earlier := Path(out, file.relative_to(draft))).exists():
                raise AlfSurgError(f"{earlier}: exists already. Choose another folder, or say --overwrite.")


def _task(name: str) -> type[Task]:
    if name not in TASKS:
        raise AlfSurgError(f"{name}: no such task. Choose from {', '.join(TASKS)}.")
    return TASKS[name]


def _student(encoder: Source | None, size: str | None, seed: int) -> EndoMambaModel:
    if (encoder is None) == (size is None):
        raise AlfSurgError("Give either --encoder, to start from its weights, or --size, to start from random ones.")
    student = load_encoder(encoder) if encoder is not None else new_student(str(size), seed)
    if not isinstance(student, EndoMambaModel):
        raise AlfSurgError(f"{encoder}: is VideoMamba, the teacher. Fine-tuning takes the student, EndoMamba.")
    return student
