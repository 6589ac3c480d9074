"""ALF-Surg over a whole recording, one chunk around each moment."""

from collections.abc import Iterator

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import NDArray
from torch import Tensor

from alf_surg.data.shots import frames_on_screen
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.embedding.threads import on_one_core
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition, PhaseRecognitionOutput

FUSED_VALUES_AT_ONCE = 2**21
"""Bounds a batch's `batch phases atoms dim` tensor, which then stays in the processor's cache."""


@torch.inference_mode()
def score_chunks(
    model: AlfSurgForPhaseRecognition, embeddings: Embeddings, times: NDArray[np.float64], *, online: bool = False
) -> Iterator[PhaseRecognitionOutput]:
    """The model's detailed output, batch by batch, for chunks centred on `times` or, `online`, ending at them."""
    length = model.config.chunk_frames
    offsets = (np.arange(length) - (length - 1 if online else length // 2)) / model.config.fps
    rows = torch.from_numpy(frames_on_screen(embeddings.times, times[:, None] + offsets))
    for batch in rows.split(max(32, FUSED_VALUES_AT_ONCE // model.atom_texts.numel())):
        yield model(embeddings.vectors[batch].to(model.device, model.dtype), output_details=True)


@on_one_core()
def chunk_logits(
    model: AlfSurgForPhaseRecognition, embeddings: Embeddings, *, online: bool = False
) -> Float[Tensor, "frames phases"]:
    """The paper's dense prediction: logits for every embedded frame."""
    outputs = score_chunks(model, embeddings, embeddings.times, online=online)
    return torch.cat([output["logits"].float().cpu() for output in outputs])
