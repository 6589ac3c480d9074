"""Pre-train an encoder with FPRL on unlabelled video."""

import os
from dataclasses import replace
from pathlib import Path

import torch
from accelerate import Accelerator

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.progress import Progress, silent
from alf_surg.core.recording import Recording
from alf_surg.data.views import MIN_WINDOW
from alf_surg.embedding.fast.processor import has_bf16
from alf_surg.fprl import session
from alf_surg.fprl.base import Source
from alf_surg.fprl.encoders import EndoMambaModel
from alf_surg.fprl.figure import draw_masking
from alf_surg.fprl.footage import Footage, frame_count
from alf_surg.fprl.presets import Plan, plan_for
from alf_surg.fprl.pretraining import PreTraining
from alf_surg.fprl.teacher import load_teacher
from alf_surg.training.checkpoint import FILE_NAME, Checkpoint
from alf_surg.video.find import Videos, find_recordings

DEFAULT_TEACHER = "facebook/dinov2-small"
SMALL_CPU_BATCH = 4
"""The published 64 would need some 40 GB."""


def pretrain(
    videos: Videos,
    out: str | os.PathLike[str],
    *,
    size: str | None = None,
    teacher: Source | None = None,
    steps: int | None = None,
    preset: str = "fprl",
    batch_size: int | None = None,
    accumulate: int = 1,
    learning_rate: float | None = None,
    precision: str = "auto",
    seed: int = 0,
    workers: int = 0,
    save_every: int | None = None,
    tracker: session.Tracker | None = None,
    figure: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> EndoMambaModel:
    """Train a student and save it in `out`, which `fit` takes as a backbone. Called again, it resumes.

    `size` is `small` on a CUDA GPU and `tiny` elsewhere. Other settings left as `None` are those of the size.
    """
    out = Path(out)
    session.require_positive(steps=steps, accumulate=accumulate, learning_rate=learning_rate, save_every=save_every)
    session.check_folder(out, overwrite)
    if figure and Path(figure).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise AlfSurgError(f"{figure}: a figure is a .png, .svg or .pdf file.")
    accelerator = session.start_accelerator(out, tracker)
    plan = plan_for(size or ("small" if accelerator.device.type == "cuda" else "tiny"), preset)
    plan = _scaled(plan, batch_size, accumulate, accelerator)
    recipe = replace(
        plan.recipe,
        steps=steps or plan.recipe.steps,
        learning_rate=learning_rate or plan.recipe.learning_rate,
        bf16=session.wants_bf16(precision, accelerator),
        seed=seed,
    )
    plan = replace(plan, recipe=recipe)
    footage = Footage(_long_enough(find_recordings(videos)), plan.sampling.short_side)
    frozen = load_teacher(teacher or DEFAULT_TEACHER)
    # A frozen ViT takes bf16 wherever that is faster. Mamba's scan would gain nothing.
    quick = plan.recipe.bf16 or (precision == "auto" and accelerator.device.type == "cpu" and has_bf16())
    frozen.model.to(accelerator.device, torch.bfloat16 if quick and frozen.is_vit else torch.float32)

    run = PreTraining(footage, frozen, plan, accelerator)
    with session.tracked(accelerator, run.settings):
        history = run.train(Checkpoint(out / FILE_NAME, run.settings, save_every, not overwrite), workers, progress)
    student = run.model.encoder
    student.config.history = {
        "pre-training": preset,
        "teacher": str(frozen.pin),
        "steps": plan.recipe.steps,
        "windows a step": plan.batch_size * accumulate * accelerator.num_processes,
        "recordings": len(footage.recordings),
        "seed": seed,
    }
    if accelerator.is_main_process:
        student.save_pretrained(out)
        session.write_losses(history, out)
        if figure:
            draw_masking(run.examples(), figure)
    accelerator.wait_for_everyone()
    return student


def _scaled(plan: Plan, batch_size: int | None, accumulate: int, accelerator: Accelerator) -> Plan:
    """The plan at this batch size. Below the full batch, the learning rate falls in proportion."""
    if batch_size is None:
        batch_size = SMALL_CPU_BATCH if plan.size == "small" and accelerator.device.type != "cuda" else plan.batch_size
    if batch_size < 2:
        raise AlfSurgError(f"The batch size must be at least 2, not {batch_size}: windows are told from each other.")
    share = min(1.0, batch_size * accumulate * accelerator.num_processes / plan.full_batch)
    recipe = replace(plan.recipe, accumulate=accumulate, learning_rate=share * plan.recipe.learning_rate)
    return replace(plan, batch_size=batch_size, recipe=recipe)


def _long_enough(recordings: list[Recording]) -> list[Recording]:
    usable = [recording for recording in recordings if frame_count(recording) >= MIN_WINDOW]
    short = ", ".join(recording.name for recording in recordings if frame_count(recording) < MIN_WINDOW)
    if not usable:
        raise AlfSurgError(f"{short or 'The videos'}: pre-training needs a recording of at least {MIN_WINDOW} frames.")
    if short:
        warn(f"Left out, for having fewer than {MIN_WINDOW} frames: {short}.")
    return usable
