"""Run by `torchrun`: the example script, after which each process saves every parameter that it holds."""

import os
import runpy
from pathlib import Path

from safetensors.torch import save_file

from alf_surg.fprl.pretraining import PreTraining

train = PreTraining.train


def train_and_save(run, checkpoint, *arguments):
    history = train(run, checkpoint, *arguments)
    held = run.model.state_dict() | {"first batch": run.batches(0)["current"].contiguous()}
    save_file(held, checkpoint.path.parents[1] / f"process{os.environ['RANK']}.safetensors")
    return history


PreTraining.train = train_and_save
runpy.run_path(str(Path(__file__).parents[2] / "examples/pretrain_fprl.py"), run_name="__main__")
