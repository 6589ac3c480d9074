"""Pre-training: footage, teacher and student, put together for the training loop."""

import os
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import torch
from accelerate.utils import send_to_device
from torch import Tensor

from alf_surg.core.progress import Progress
from alf_surg.data.views import VIEWS
from alf_surg.fprl.encoders import new_student
from alf_surg.fprl.footage import Footage
from alf_surg.fprl.presets import Plan
from alf_surg.fprl.run import Run
from alf_surg.fprl.teacher import RememberingTeacher, Teacher
from alf_surg.functional.fprl.reconstruction import restore_pixels
from alf_surg.functional.patches import crop, from_patches, normalise, to_patches
from alf_surg.models.fprl.objective import FprlForPreTraining
from alf_surg.report.canvas import canvas
from alf_surg.training.loop import Batch
from alf_surg.video.fingerprint import joint_fingerprint

FIGURE_ROWS = 4
CAPTION = (
    "Lighter patches are more salient, on each frame's own scale. Grey ones are masked.\n"
    "The decoder predicts texture. Each patch's mean colour and contrast are the true ones."
)


class PreTraining:
    def __init__(self, footage: Footage, teacher: Teacher, plan: Plan, run: Run) -> None:
        self.footage, self.teacher, self.plan, self.run = footage, teacher, plan, run
        self.model = FprlForPreTraining(new_student(plan.size, run.seed), plan.objective, teacher.width)
        self.memory = RememberingTeacher(teacher, plan.remembered_grid) if plan.remembered_grid else None

    def train(self, progress: Progress) -> None:
        plan = self.plan
        share = min(1.0, plan.batch_size * self.run.batches_a_step / plan.full_batch)
        settings = {
            "size": plan.size,
            "videos": joint_fingerprint(recording.fingerprint for recording in self.footage.recordings),
            "teacher": self.teacher.pin.revision,
            "batch_size": plan.batch_size,
        }
        self.run.train(
            self.model,
            partial(self.footage.draw, plan.batch_size),
            replace(plan.recipe, learning_rate=share * plan.recipe.learning_rate),
            settings | asdict(plan.sampling) | asdict(plan.objective),
            progress,
            to_inputs=self.to_inputs,
            after_step=self.model.prediction.update_target,
            task="Pre-training",
        )

    def to_inputs(self, batch: Batch) -> dict[str, Tensor]:
        """Crop the views, ask the teacher and normalise, all on the batch's device."""
        config, whole = self.model.encoder.config, batch["pictures"].movedim(-1, 2)
        views = dict(zip(VIEWS, crop(whole, batch["box"], config.image_size).chunk(3, dim=1), strict=True))
        if self.memory:
            current, frames = whole.chunk(3, dim=1)[1], batch["frames"].chunk(3, dim=1)[1]
            teacher = self.memory.look(current, frames, batch["box"], config.grid)
        else:
            teacher = self.teacher.look(views["current"], config.grid)
        return {name: normalise(view) for name, view in views.items()} | {"teacher": teacher}

    @torch.no_grad()
    def draw_masking(self, path: str | os.PathLike[str]) -> None:
        """What the model makes of a few frames. The figure shows the video that was trained on."""
        batch, config = self.footage.draw(FIGURE_ROWS, np.random.default_rng(0)), self.model.encoder.config
        inputs = send_to_device(self.to_inputs(send_to_device(batch, self.run.device)), "cpu")
        current = inputs["current"]
        mask, _, painted = self.model.focus(current, self.model.encoder.patch_embed(current), inputs["teacher"])
        pictures = crop(batch["pictures"].movedim(-1, 2), batch["box"], config.image_size).chunk(3, dim=1)[1]
        patches = to_patches(pictures / 255, config.patch_size)
        places = mask.masked[..., None, None].expand(-1, -1, -1, *patches.shape[-2:])
        restored = patches.scatter(2, places, restore_pixels(painted, patches.gather(2, places)))
        fills = {"Frame": patches, "Visible patches": patches.scatter(2, places, 0.5), "Reconstruction": restored}
        panels = {title: from_patches(fill).clamp(0, 1).movedim(2, -1) for title, fill in fills.items()}
        panels["Saliency"] = mask.saliency.unflatten(-1, (config.grid, config.grid))
        with canvas(path, 1.7 * len(panels), 1.7 * FIGURE_ROWS + 0.5) as figure:
            for column, (title, clips) in zip(figure.subplots(FIGURE_ROWS, len(panels)).T, panels.items(), strict=True):
                column[0].set_title(title)
                for axes, clip in zip(column, clips, strict=True):
                    axes.imshow(clip[0].numpy(), cmap="magma", interpolation="nearest")
                    axes.set_axis_off()
            figure.supxlabel(CAPTION, size=8)
