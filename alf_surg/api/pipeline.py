"""`transformers.pipeline("surgical-phase-recognition", model=...)`, which importing alf_surg makes known."""

import os
from types import ModuleType
from typing import Any

from transformers.pipelines.base import Pipeline

from alf_surg.api.adapter import AnyBackbone, embedder_for
from alf_surg.api.recognize import recognize
from alf_surg.core.timeline import Timeline
from alf_surg.hub.card import TASK
from alf_surg.model.modeling import AlfSurgForPhaseRecognition


class PhaseRecognitionPipeline(Pipeline):
    """Gives each recording's segments as dicts. Its keywords are those of `recognize`."""

    _load_processor = _load_image_processor = _load_video_processor = False  # type: ignore[assignment]
    _load_feature_extractor = _load_tokenizer = False  # type: ignore[assignment]
    model: AlfSurgForPhaseRecognition

    def __init__(self, *args: Any, backbone: AnyBackbone | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self.embedder = embedder_for(self.model, backbone)

    def __call__(self, inputs: Any, **options: Any) -> Any:  # type: ignore[override]
        """One recording or its frames, or a list of recordings."""
        options = self._forward_params | options
        if isinstance(inputs, list) and not (inputs and isinstance(inputs[0], tuple)):
            return [self(one, **options) for one in inputs]
        return self.postprocess(self._forward(inputs, **options))

    def save_pretrained(self, save_directory: str | os.PathLike[str], **options: Any) -> None:
        """Save the adapter alone. Transformers would add this class's code, and then ask to trust it."""
        self.model.save_pretrained(save_directory, **options)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        return {}, options, {}

    def preprocess(self, input_: Any, **_: Any) -> Any:
        return input_

    def _forward(self, input_tensors: Any, **options: Any) -> Any:
        return recognize(self.model, input_tensors, backbone=options.pop("backbone", self.embedder), **options)

    def postprocess(self, model_outputs: Timeline, **_: Any) -> list[dict[str, Any]]:  # type: ignore[override]
        return [{key: getattr(row, key) for key in ("start", "end", "phase", "confidence")} for row in model_outputs]


def register(pipelines: ModuleType) -> None:
    pipelines.PIPELINE_REGISTRY.register_pipeline(
        TASK, pipeline_class=PhaseRecognitionPipeline, pt_model=AlfSurgForPhaseRecognition, type="video"
    )
