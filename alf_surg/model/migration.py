"""Adapters of earlier formats, brought to the current one."""

import copy
from typing import Any

import torch
from torch import Tensor

from alf_surg.video.exclusions import PICTURE_REASONS

# Format 1 stored no settings. These are the numbers that it was decoded with, and must never change.
_HMM_1 = {
    **{"cell_seconds": 4, "min_cells": 120, "paces": [0.25, 1, 4], "pace_shares": [0.3, 0.55, 0.15]},
    **{"drift_seconds": 60, "least_noise": 0.1, "worst_margin": 2, "seen_seconds": 120, "peak_seconds": 20},
    **{"prior_weight": 0.3, "passes": 3, "whole_cut": 0.01, "excerpt_shrinkage": 2, "even_share": 0.2},
    **{"full_share": 0.9, "length_weight": 4, "fit_seconds": 300, "ensemble": 16, "score_error": 0.28},
    **{"ensemble_temper": 0.7, "out_of_place": 0.2, "stages": 2, "elasticity": 1, "many_cells": 3600},
    **{"surely_whole": 1000, "present_share": 1, "unsupported": 0, "drift": {"share": 0}},
    "online": {
        **{"late_start": 0.05, "shrinkage": 0.5, "gain": 2, "score_error": 0.28, "brevity": 0, "return_seconds": 0},
        **{"paces": [0.25, 1, 4], "stages": 2},
    },
    "distribution": {
        **{"outlier": 6, "recording": 1.45, "glimpse": 2, "glimpse_seconds": 300, "stalled": 0.02},
        **{"memory_seconds": 300, "stream_share": 0.75},
    },
}
_MODULES_1: dict[str, dict[str, Any]] = {
    "paper": {
        "scorer": {
            "type": "AtomicScorer",
            "settings": {"rank": None, "entropy_scale": 1, "steps": 150, "rate_factors": {}},
        },
        "decoder": {"type": "Decoder"},
    },
    "workflow": {
        "scorer": {"type": "RidgeScorer", "settings": {"rank": 128}},
        "decoder": {"type": "HMMDecoder", "settings": _HMM_1},
    },
}
_RIDGE_1 = {
    **{"weights": "weight", "bias": "bias"},
    **{"centre": "statistics.center", "means": "statistics.means", "factors": "statistics.factors"},
}


def migrate_config(stored: dict[str, Any]) -> dict[str, Any]:
    config = _config_2(stored) if stored.get("format_version") == 1 else stored
    return _config_3(config) if config.get("format_version") == 2 else config


def migrate_weights(stored: dict[str, Tensor], config: Any, version: int) -> dict[str, Tensor]:
    """`config` learns what only the tensors tell."""
    weights = _weights_2(stored, config) if version == 1 else stored
    if version < 3 and (moves := weights.get("decoder.statistics.moves")) is not None:
        weights["decoder.statistics.confusion"] = torch.zeros_like(moves)
    return weights


def _config_3(stored: dict[str, Any]) -> dict[str, Any]:
    """Until then, no errors drifted online. What finds a second operation shapes no timeline, and starts afresh."""
    config: dict[str, Any] = copy.deepcopy(stored) | {"format_version": 3}
    settings = config.get("modules", {}).get("decoder", {}).get("settings", {})
    settings.get("online", {})["drift"] = {"share": 0}
    settings.pop("restart", None)
    return config


def _config_2(stored: dict[str, Any]) -> dict[str, Any]:
    config = {key: value for key, value in stored.items() if not key.startswith("backbone_")}
    return config | {
        "format_version": 2,
        "feature_spec": {
            "backbone": stored["backbone_id"],
            "revision": stored["backbone_revision"],
            "license": stored["backbone_license"],
        },
        "modules": {"features": {"type": "Features"}, **_MODULES_1[stored["method"]]},
        **{"doubtful_below": 0.8, "interruption_seconds": 60, "refinements": 4},
        # Its single figures were scores on the labelled stretches alone, which are no guide to a whole operation's.
        **{"estimate": None, "scores_on_labels": stored.get("estimate")},
        "weights_sha256": {"model.safetensors": stored["weights_sha256"]},
    }


def _weights_2(stored: dict[str, Tensor], config: Any) -> dict[str, Tensor]:
    site = {name.removeprefix("workflow."): tensor for name, tensor in stored.items() if name.startswith("workflow.")}
    alf_surg = {name: tensor for name, tensor in stored.items() if not name.startswith("workflow.")}
    # What had no part in a timeline is kept, and nothing reads it: a loss's scale, or beside a ridge all of ALF-Surg.
    unused = alf_surg if site else {"text_scale.log": alf_surg.pop("text_scale.log")}
    shapes = {name: list(tensor.shape) for name, tensor in unused.items()}
    config.modules = config.modules | {"unused": {"type": "Statistics", "shapes": shapes}}
    kept = {f"unused.{name.replace('.', '/')}": tensor for name, tensor in unused.items()}
    if not site:
        return kept | {f"scorer.{name}": tensor for name, tensor in alf_surg.items()}
    config.ignored_exclusions = list(PICTURE_REASONS) if site["shows_blank"] else []
    phases = len(site["bias"])
    return kept | {
        **{f"scorer.{new}": site[old] for old, new in _RIDGE_1.items()},
        **{f"decoder.statistics.{name}": tensor for name, tensor in site.items() if name not in _RIDGE_1},
        "decoder.statistics.means": site["centre"] + site["means"],
        "decoder.statistics.visits": torch.ones(phases),
        "decoder.calibration.weight": torch.eye(phases),
        "decoder.calibration.bias": torch.zeros(phases),
    }
