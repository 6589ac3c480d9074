"""Where a person's labels show the scores to be wrong, they are likely wrong in the like frames nearby too."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from alf_surg.core.arrays import Floats, Indices
from alf_surg.core.timeline import UNLABELED
from alf_surg.embedding.embeddings import Embeddings, looks

MOST_ANCHORS = 256


def corrected(scores: Floats, frames: Embeddings, labels: Indices, reach_seconds: float) -> Floats:
    """Gaussian process regression, over time and looks, of how far other phases come within a margin of the label."""
    if not len(anchors := np.flatnonzero(labels != UNLABELED)) or not reach_seconds:
        return scores
    anchors, spread = anchors[:: len(anchors) // MOST_ANCHORS + 1], scores.std(0) + 1e-9
    said = np.eye(scores.shape[1])[labels[anchors]]
    seen = uniform_filter1d((scores - scores.mean(0)) / spread, 5, axis=0)[anchors]
    rivals = np.maximum(seen - (seen * said).sum(1, keepdims=True) + 1, 0) * (1 - said)
    errors = (said * rivals.max(1, keepdims=True) - rivals) * 2 / 3

    shown = looks(frames.vectors.numpy())
    near = np.exp(-np.abs(frames.times[:, None] - frames.times[anchors]) / reach_seconds)
    kernel = near * ((1 + shown @ shown[anchors].T) / 2) ** 3
    return scores + spread * (kernel @ np.linalg.solve(kernel[anchors] + 0.2 * np.eye(len(anchors)), errors))
