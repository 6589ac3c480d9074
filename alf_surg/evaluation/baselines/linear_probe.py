"""CLIP's linear probe: logistic regression, with its penalty found on a coarse grid and then by bisection."""

import warnings
from functools import cache

import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from alf_surg.evaluation.baselines.heads import Classifier, examples, frame_by_frame
from alf_surg.evaluation.task import Predictor, Task

EXPONENTS = (-6, -4, -2, 0, 2, 4, 6)
"""Of the inverse penalty. On ties the stronger penalty wins."""
BISECTIONS = 8


def linear_probe(task: Task) -> Predictor:
    support, validation = examples(task)
    # Penalised weights lie in the support's span, so working there is exact, and quicker with few shots.
    basis = torch.linalg.qr(support.features.T).Q

    @cache
    def fitted(exponent: float) -> Classifier:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(C=10.0**exponent, max_iter=1000).fit(support.features @ basis, support.labels)
        return lambda features: torch.from_numpy(model.predict_proba(features @ basis))

    def hits(exponent: float) -> int:
        return int(validation.hits(fitted(exponent)(validation.features)))

    coarse = max(EXPONENTS, key=hits)
    low, high = coarse - 1.0, coarse + 1.0
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if hits(low) < hits(high) else (low, middle)
    return frame_by_frame(fitted(max((coarse, low, high), key=hits)), task)
