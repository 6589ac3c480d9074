"""This toolkit's adapter behind the one interface. Every ablation is a setting of its config."""

from dataclasses import replace
from typing import Any

from alf_surg.evaluation.task import Predictor, Task
from alf_surg.inference.recognise import decide
from alf_surg.models.alf_surg.configuration import AlfSurgConfig
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition
from alf_surg.training.fewshot import RECIPE, train_adapter


def adapter(task: Task, *, online: bool = False, **settings: Any) -> Predictor:
    model = fit_adapter(task, **settings)
    return lambda recording: decide(model, task.embed(recording), online=online).choice


def fit_adapter(
    task: Task, *, method: str = "paper", trained: bool = True, **settings: Any
) -> AlfSurgForPhaseRecognition:
    embedder = task.open_embedder()
    config = AlfSurgConfig(
        procedure=task.procedure.to_dict(),
        method=method,
        fps=task.fps,
        chunk_frames=task.chunk_frames,
        dim=embedder.dim,
        has_text=embedder.has_text,
        **settings,
    )
    operations = task.operations(unlabelled=method == "workflow")
    # The whole-operation model decides without ALF-Surg's weights, so its scores need no training of them.
    recipe = RECIPE if trained and method == "paper" else replace(RECIPE, steps=0)
    return train_adapter(config, operations, embedder.embed_texts, seed=task.seed, recipe=recipe)
