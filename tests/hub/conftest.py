import json

import pytest

from alf_surg.core.procedure import Procedure
from alf_surg.hub.card import render_card
from tests.hub.server import hub  # noqa: F401


@pytest.fixture
def config():
    """A config with made-up counts and scores."""
    return {
        "model_type": "alf_surg",
        "procedure": Procedure.load("cholecystectomy").to_dict(),
        "site": "Example Hospital",
        "method": "workflow",
        "fps": 1.0,
        "feature_spec": {
            "backbone": "google/siglip-base-patch16-224",
            "revision": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            "license": "apache-2.0",
        },
        "shots": [4, 4, 4, 4, 4, 2, 4],
        "operations": [3, 3, 3, 3, 3, 1, 3],
        "estimate": None,
    }


@pytest.fixture
def stand_in(tmp_path_factory, config):
    """Make an adapter's files around weights that cannot be loaded, for tests that only move them about."""

    def save(**changes):
        folder = tmp_path_factory.mktemp("stand-in")
        (folder / "config.json").write_text(json.dumps(config | changes))
        (folder / "model.safetensors").write_bytes(json.dumps(changes).encode())
        (folder / "README.md").write_text(render_card(config | changes))
        return folder

    return save
