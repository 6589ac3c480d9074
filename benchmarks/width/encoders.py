"""FPRL's Python calls, at the tiny size. `benchmarks/mamba.py` times the published one."""

from collections.abc import Iterator
from functools import partial

import torch

import alf_surg
from alf_surg.fprl.encoders import new_student
from alf_surg.models.fprl.configuration import VideoMambaConfig
from benchmarks.width.inputs import Inputs
from benchmarks.width.sizes import LONG, PAIR, SHORT, USUAL, Size
from benchmarks.width.table import Row, Some, Work

HEADS = (
    alf_surg.EndoMambaForVideoClassification,
    alf_surg.EndoMambaForPhaseRecognition,
    alf_surg.EndoMambaForSegmentation,
    alf_surg.EndoMambaForDetection,
)


def rows(inputs: Inputs) -> Iterator[Row]:
    student = new_student("tiny", 0)
    side = student.config.image_size
    sizes = {name: getattr(student.config, name) for name in ("image_size", "patch_size", "hidden_size")}
    teacher = alf_surg.VideoMambaModel(VideoMambaConfig(**sizes, num_hidden_layers=student.config.num_hidden_layers))

    def forward(model: torch.nn.Module, frames: Some) -> Work:
        run = torch.inference_mode()(model.eval().forward)
        run(torch.randn(1, 1, 3, side, side))  # pays for loading the scan's kernel
        return partial(run, torch.randn(1, frames.number, 3, side, side))

    def convert(_: str) -> Work:
        torch.save({"model": student.state_dict()}, path := inputs.out())
        return partial(alf_surg.convert_checkpoint, path)

    def pretrain(size: Size) -> Work:
        return partial(alf_surg.pretrain, inputs.site(size).videos, inputs.out(), teacher=inputs.tiny, steps=2)

    def finetune(size: Size) -> Work:
        return partial(
            alf_surg.finetune, "classification", inputs.site(size).folder, inputs.out(), size="tiny", steps=2
        )

    for model in (student, teacher, *(head.from_encoder(student, ["a", "b"], side) for head in HEADS)):
        yield Row(f"`{type(model).__name__}`, tiny", partial(forward, model), Some(2, "frames"), Some(64, "frames"))
    yield Row("`convert_checkpoint`", convert, "tiny")
    yield Row("`pretrain(steps=2)`", pretrain, SHORT, LONG)
    yield Row('`finetune("classification", steps=2)`', finetune, PAIR, USUAL)
