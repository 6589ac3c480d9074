import json

import pytest

from alf_surg.core.procedure import Procedure
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import read_labels
from tests.labels.helpers import rows


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or JSON under a name in the test's folder."""

    def write(content, name="labels.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(save):
    """The rows that a file with this content is read as."""

    def run(content, recordings=None, name="labels.csv", procedure=None, **options):
        known = Procedure.load(procedure) if procedure else None
        return rows(read_labels(save(content, name), recordings, known, LabelOptions(**options)))

    return run
