"""This toolkit's adapter behind the one interface. Every ablation is a setting of its config."""

from dataclasses import replace
from typing import Any

from alf_surg.core.arrays import Indices
from alf_surg.core.recording import Recording
from alf_surg.evaluation.task import Predictor, Task
from alf_surg.model.configuration import AlfSurgConfig
from alf_surg.model.fitting import fit_model, new_model
from alf_surg.model.modeling import AlfSurgForPhaseRecognition
from alf_surg.stages import FitOptions


def adapter(task: Task, *, online: bool = False, **settings: Any) -> Predictor:
    model = fit_adapter(task, **settings)

    def predict(recording: Recording) -> Indices:
        """A benchmark scores every frame, so none is excluded."""
        found = model.decode(replace(task.embed(recording), excluded=(), sketches=None), online=online)
        return found.probabilities.argmax(1)

    return predict


def fit_adapter(
    task: Task, *, method: str = "paper", steps: int | None = None, **settings: Any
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
    model = new_model(config, task.seed)
    operations = task.operations(unlabelled=config.get_method().learns_from_unlabelled or model.decoder.learns)
    return fit_model(model, operations, FitOptions(embedder.embed_texts, task.seed, steps))
