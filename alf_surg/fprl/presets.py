"""Every setting of a pre-training run: the two sizes, and the paper's ablations as changes to them."""

from dataclasses import dataclass, field, replace
from typing import Any

from alf_surg.core.errors import require_choice
from alf_surg.data.views import Sampling
from alf_surg.models.fprl.objective import Objective
from alf_surg.training.loop import Recipe


@dataclass(frozen=True)
class Plan:
    size: str
    recipe: Recipe
    batch_size: int
    """Windows that one process takes at a time."""
    full_batch: int
    """The windows a step that the recipe's learning rate is meant for."""
    sampling: Sampling = field(default_factory=Sampling)
    objective: Objective = field(default_factory=Objective)
    remembered_grid: int | None = None
    """If set, the teacher looks once at each whole frame, on this grid, and not at every crop."""


PLANS = {
    # 400 epochs of 32,896 clips at 256 a step, from 1.5e-4 down to 1e-5.
    "small": Plan("small", Recipe(51_400, 1.5e-4, 0.05, warmup=0.1, floor=1 / 15), batch_size=64, full_batch=256),
    "tiny": Plan(
        "tiny",
        Recipe(2_500, 4e-3, 0.05, warmup=0.05, floor=1 / 50),
        batch_size=8,
        full_batch=8,
        sampling=Sampling(short_side=144, square_crops=False),
        objective=Objective(
            mask_ratio=0.5,
            scorer_width=32,
            scorer_heads=2,
            decoder_width=48,
            decoder_heads=2,
            decoder_depth=1,
            completion_heads=2,
            head_width=256,
            head_out=64,
            # At the paper's weights, contrast among 8 windows drowns the other terms, and the student barely learns.
            contrast=0.05,
            visible=1.0,
            agreement=1.0,
        ),
        remembered_grid=12,
    ),
}

_NO_ALIGNMENT = {"past": 0.0, "future": 0.0, "agreement": 0.0, "visible": 0.0}
PRESETS: dict[str, dict[str, Any]] = {
    "fprl": {},
    "reconstruction-only": {**_NO_ALIGNMENT, "contrast": 0.0},
    "no-agreement": {"agreement": 0.0},
    "no-contrast": {"contrast": 0.0},
    "past-only": {"future": 0.0, "agreement": 0.0},
    "future-only": {"past": 0.0, "agreement": 0.0},
    # Adaptive masking learns from reconstruction, so it goes when that does.
    "alignment-only": {"reconstruction": 0.0, "contrast": 0.0, "adaptive_masking": False},
    "paper-losses": {"contrast": 1.0, "visible": 0.0, "agreement": 20.0},
    "released-losses": {"contrast": 0.05, "visible": 1.0, "agreement": 20.0},
    "random-masking": {"adaptive_masking": False},
    "top-k": {"top_k": True},
    "no-teacher-prior": {"alpha": 0.0},
    **{f"mask-{percent}": {"mask_ratio": percent / 100} for percent in (50, 70, 75, 80, 85, 90, 95)},
    **{f"decoder-{depth}": {"decoder_depth": depth} for depth in (1, 2, 4, 6, 8)},
    **{f"completion-{depth}": {"completion_depth": depth} for depth in (1, 2, 3, 4)},
}


def plan_for(size: str, preset: str = "fprl") -> Plan:
    """`preset` may join several with `+`, as in `random-masking+mask-75`."""
    require_choice("size", size, PLANS)
    objective = PLANS[size].objective
    for name in preset.split("+"):
        require_choice("preset", name, PRESETS)
        objective = replace(objective, **PRESETS[name])
    return replace(PLANS[size], objective=objective)
