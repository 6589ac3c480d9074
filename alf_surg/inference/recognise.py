"""A timeline from a recording's embeddings."""

import numpy as np

from alf_surg.core.timeline import Timeline
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.inference.chunks import chunk_logits
from alf_surg.inference.explain import explain
from alf_surg.inference.segments import Decision, doubts, frame_edges, moments, segments
from alf_surg.inference.stream import Stream
from alf_surg.inference.whole import decide_whole
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition


def recognise(
    model: AlfSurgForPhaseRecognition, embeddings: Embeddings, name: str = "", *, online: bool = False
) -> Timeline:
    """Decide every frame by the adapter's method. `online`, each is decided from its past alone."""
    return to_timeline(model, embeddings, decide(model, embeddings, online=online), name, online=online)


def decide(model: AlfSurgForPhaseRecognition, embeddings: Embeddings, *, online: bool = False) -> Decision:
    """The phase of each frame, and the confidence in it."""
    model.require_fitted()
    if model.workflow:
        return _decide_online(model, embeddings) if online else decide_whole(model.workflow(), embeddings)
    edges = frame_edges(embeddings.times, embeddings.duration)
    confidence, choice = chunk_logits(model, embeddings, online=online).double().softmax(-1).max(-1)
    return Decision(edges, choice.numpy(), confidence.numpy())


def to_timeline(
    model: AlfSurgForPhaseRecognition, embeddings: Embeddings, decision: Decision, name: str, *, online: bool = False
) -> Timeline:
    phases = model.config.phases
    return Timeline(
        video=name,
        segments=explain(model, embeddings, segments(decision, phases), online=online),
        phases=phases,
        detail=moments(decision, phases),
        doubtful=doubts(decision, phases),
        online=online,
        unfamiliar=decision.unfamiliar,
    )


def _decide_online(model: AlfSurgForPhaseRecognition, embeddings: Embeddings) -> Decision:
    stream, index = Stream(model), {phase: place for place, phase in enumerate(model.config.phases)}
    frames = zip(embeddings.vectors, embeddings.times.tolist(), embeddings.blank.tolist(), strict=True)
    steps = [stream.step(vector, seconds, blank=blank) for vector, seconds, blank in frames]
    return Decision(
        frame_edges(embeddings.times, embeddings.duration),
        np.array([index[step.phase] for step in steps]),
        np.array([step.confidence for step in steps]),
        unfamiliar=sum(step.unfamiliar for step in steps) > len(steps) / 2,
    )
