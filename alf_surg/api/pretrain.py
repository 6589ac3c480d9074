"""Pre-train an encoder with FPRL on unlabelled video."""

import os
from dataclasses import replace
from pathlib import Path

import torch

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.progress import Progress, silent
from alf_surg.embedding.fast.processor import has_bf16
from alf_surg.fprl.base import Source
from alf_surg.fprl.encoders import EndoMambaModel
from alf_surg.fprl.footage import Footage
from alf_surg.fprl.presets import plan_for
from alf_surg.fprl.pretraining import PreTraining
from alf_surg.fprl.run import Run, Tracker, require_positive
from alf_surg.fprl.teacher import load_teacher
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
    workers: int | None = None,
    cache_gb: float = 20,
    save_every: int | None = None,
    tracker: Tracker | None = None,
    figure: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> EndoMambaModel:
    """Train a student and save it in `out`, which `fit` takes as a backbone. Called again, it resumes.

    `size` is `small` on a CUDA GPU and `tiny` elsewhere. Other settings left as `None` are those of the size.
    The private cache keeps small frames of the videos, `cache_gb` gigabytes of them at most.
    """
    if figure and Path(figure).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise AlfSurgError(f"{figure}: a figure is a .png, .svg or .pdf file.")
    if batch_size == 1:
        raise AlfSurgError("The batch size must be at least 2: windows are told from each other.")
    require_positive(steps=steps, batch_size=batch_size)
    run = Run(Path(out), accumulate, learning_rate, precision, seed, workers, save_every, tracker, overwrite)
    on_gpu = run.device.type == "cuda"
    plan = plan_for(size or ("small" if on_gpu else "tiny"), preset)
    batch_size = batch_size or (SMALL_CPU_BATCH if plan.size == "small" and not on_gpu else plan.batch_size)
    steps, windows = steps or plan.recipe.steps, batch_size * run.batches_a_step
    plan = replace(plan, batch_size=batch_size, recipe=replace(plan.recipe, steps=steps))
    footage = Footage(find_recordings(videos), plan.sampling)
    frozen = load_teacher(teacher or DEFAULT_TEACHER)
    # A frozen ViT takes bf16 wherever that is faster. Mamba's scan would gain nothing.
    quick = run.bf16 or (precision == "auto" and run.device.type == "cpu" and has_bf16())
    frozen.model.to(run.device, torch.bfloat16 if quick and frozen.is_vit else torch.float32)
    footage.cache_frames(steps * windows, cache_gb * 1e9, run.accelerator.num_processes)

    training = PreTraining(footage, frozen, plan, run)
    training.train(progress)
    student = training.model.encoder
    student.config.history = {
        "pre-training": preset,
        "teacher": str(frozen.pin),
        "steps": steps,
        "windows a step": windows,
        "recordings": len(footage.recordings),
        "seed": seed,
    }
    if run.is_main:
        student.save_pretrained(out)
        if figure:
            training.draw_masking(figure)
    run.accelerator.wait_for_everyone()
    return student
