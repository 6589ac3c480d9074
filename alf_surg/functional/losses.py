"""ALF-Surg section 2.7: its three losses."""

import torch
import torch.nn.functional as F
from einops import einsum
from jaxtyping import Bool, Float, Int
from torch import Tensor

from alf_surg.functional.matching import class_matching
from alf_surg.functional.vectors import masked_mean, unit


def video_video_loss(logits: Float[Tensor, "batch phases"], labels: Int[Tensor, " batch"]) -> Float[Tensor, ""]:
    """`L_vv`: cross-entropy."""
    return F.cross_entropy(logits, labels)


def video_text_loss(
    chunks: Float[Tensor, "batch dim"],
    texts: Float[Tensor, "phases dim"],
    labels: Int[Tensor, " batch"],
    scale: Float[Tensor, ""] | float,
) -> Float[Tensor, ""]:
    """`L_vt`: InfoNCE of each chunk against the class texts, at temperature `1 / scale`."""
    return F.cross_entropy(scale * class_matching(chunks, texts), labels)


def mutual_exclusion_loss(
    attention: Float[Tensor, "batch atoms frames"], mask: Bool[Tensor, "batch atoms"]
) -> Float[Tensor, ""]:
    """`L_me = mean over a != a' of cos(w_a, w_a')`, so that a phase's atoms attend to different frames."""
    overlap = einsum(unit(attention), unit(attention), "batch a frames, batch b frames -> batch a b")
    pairs = mask[:, :, None] & mask[:, None, :] & ~torch.eye(mask.shape[1], dtype=torch.bool, device=mask.device)
    return masked_mean(overlap.flatten(1), pairs.flatten(1)).mean()
