"""One pre-training run: footage, teacher and student, put together for the training loop."""

from dataclasses import asdict, replace
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor

from alf_surg.core.progress import Progress, silent
from alf_surg.data.views import VIEWS
from alf_surg.fprl.encoders import EndoMambaModel
from alf_surg.fprl.figure import MaskingExample
from alf_surg.fprl.footage import Footage, ViewBatches
from alf_surg.fprl.presets import Plan
from alf_surg.fprl.session import settings_of
from alf_surg.fprl.teacher import RememberingTeacher, Teacher
from alf_surg.functional.fprl.reconstruction import restore_pixels
from alf_surg.functional.patches import from_patches, normalise, to_patches
from alf_surg.models.fprl.configuration import size_config
from alf_surg.models.fprl.objective import FprlForPreTraining
from alf_surg.training.checkpoint import Checkpoint, History
from alf_surg.training.loop import Batch, train
from alf_surg.video.fingerprint import joint_fingerprint

FIGURE_ROWS = 4


def new_student(size: str, seed: int) -> EndoMambaModel:
    """The random weights that a run of this seed starts from."""
    torch.manual_seed(seed)
    return EndoMambaModel(size_config(size))


class PreTraining:
    def __init__(self, footage: Footage, teacher: Teacher, plan: Plan, accelerator: Accelerator) -> None:
        self.teacher, self.plan, self.accelerator = teacher, plan, accelerator
        seed = plan.recipe.seed or 0
        student = new_student(plan.size, seed)
        self.model = FprlForPreTraining(student, plan.objective, teacher.width)
        self.memory = RememberingTeacher(teacher, plan.remembered_grid) if plan.remembered_grid else None
        self.batches = ViewBatches(
            footage,
            plan.sampling,
            student.config.image_size,
            plan.batch_size,
            seed=(seed, accelerator.process_index),
            whole_size=plan.remembered_grid and plan.remembered_grid * teacher.patch_size,
        )

    @property
    def settings(self) -> dict[str, Any]:
        recordings = self.batches.footage.recordings
        return {
            "size": self.plan.size,
            "videos": joint_fingerprint([recording.fingerprint for recording in recordings]),
            "teacher": self.teacher.pin.revision,
            **settings_of(self.plan.recipe, self.plan.batch_size, self.accelerator),
            **asdict(self.plan.sampling),
            **asdict(self.plan.objective),
        }

    def train(self, checkpoint: Checkpoint, workers: int = 0, progress: Progress = silent) -> History:
        recipe = self.plan.recipe
        frames_read = recipe.steps * recipe.accumulate * self.plan.batch_size * self.plan.sampling.window
        self.batches.footage.keep_if_read_often((frames_read * self.batches.chances).tolist(), progress)
        return train(
            self.model,
            self.batches,
            recipe,
            accelerator=self.accelerator,
            checkpoint=checkpoint,
            workers=workers,
            to_inputs=self.to_inputs,
            after_step=self.model.prediction.update_target,
            task="Pre-training",
            progress=progress,
        )

    def to_inputs(self, batch: Batch) -> dict[str, Tensor]:
        grid = self.model.encoder.config.grid
        if self.memory:
            teacher = self.memory.look(batch["whole"], batch["frames"], batch["box"], grid)
        else:
            teacher = self.teacher.look(batch["current"], grid)
        return {**{view: normalise(batch[view]) for view in VIEWS}, "teacher": teacher}

    @torch.no_grad()
    def examples(self) -> list[MaskingExample]:
        """What the model makes of the first current frame of a few windows."""
        batch = replace(self.batches, batch_size=FIGURE_ROWS)(0)
        inputs = send_to_device(self.to_inputs(send_to_device(batch, self.accelerator.device)), "cpu")
        config, current = self.model.encoder.config, inputs["current"]
        mask, _, painted = self.model.focus(current, self.model.encoder.patch_embed(current), inputs["teacher"])
        patches = to_patches(batch["current"] / 255, config.patch_size)
        places = mask.masked[..., None, None].expand(-1, -1, -1, *patches.shape[-2:])
        fills = (
            patches,
            patches.scatter(2, places, 0.5),
            patches.scatter(2, places, restore_pixels(painted, patches.gather(2, places))),
        )
        frame, seen, restored = (from_patches(fill[:, 0]).clamp(0, 1).permute(0, 2, 3, 1).numpy() for fill in fills)
        saliency = mask.saliency[:, 0].unflatten(-1, (config.grid, config.grid)).numpy()
        return [MaskingExample(*row) for row in zip(frame, saliency, seen, restored, strict=True)]
