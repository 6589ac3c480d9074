"""Run by `torchrun`: the example script, after which each process saves every parameter that it holds."""

import os
import runpy
from pathlib import Path

from safetensors.torch import save_file

from alf_surg.fprl.pretraining import PreTraining

train = PreTraining.train


def train_and_save(training, progress):
    to_inputs, batches = training.to_inputs, []
    training.to_inputs = lambda batch: batches.append(batch["pictures"].clone()) or to_inputs(batch)
    train(training, progress)
    held = training.model.state_dict() | {"first batch": batches[0]}
    save_file(held, training.run.out.parent / f"process{os.environ['RANK']}.safetensors")


PreTraining.train = train_and_save
runpy.run_path(str(Path(__file__).parents[2] / "examples/pretrain_fprl.py"), run_name="__main__")
