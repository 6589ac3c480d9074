"""The manual builds, its Python runs as written, and its commands use options that exist."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from typer.main import get_command

from alf_surg.backbones import load
from alf_surg.cli.main import app
from alf_surg.core.pin import DEFAULT_BACKBONE, TEXT_BACKBONE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def users_folder(sample, tiny_backbone, tmp_path, monkeypatch):
    """A tiny backbone stands in for the default, and the synthetic sample for a user's files."""
    find = load._find
    monkeypatch.setattr(
        load, "_find", lambda source: find(tiny_backbone if source in (DEFAULT_BACKBONE, TEXT_BACKBONE) else source)
    )
    monkeypatch.chdir(tmp_path)
    shutil.copytree(sample.videos, "videos")
    shutil.copy(sample.unseen, "operation.mp4")
    labels = sample.labels.read_text().replace("Exposure", "Preparation").replace("Dissection", "Calot")
    Path("labels.csv").write_text(labels.replace("Bagging", "Packaging").replace("Rinsing", "Cleaning"))


@pytest.mark.filterwarnings("ignore::alf_surg.core.errors.AlfSurgWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, users_folder):
    exec("\n".join(blocks(page, "python")), {})


def test_the_notebook_runs(users_folder):
    nbformat.validate(notebook := nbformat.read(ROOT / "examples/quick_start.ipynb", 4))
    exec("\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code"), names := {})
    assert names["scores"].f1 > 95


def test_commands_use_options_that_exist():
    commands = get_command(app).commands
    text = "\n".join(block for page in PAGES for block in blocks(page, "(?:sh|bash)")).replace("\\\n", " ")
    lines = re.findall(r"^alf-surg (\w.*)", text, re.MULTILINE)
    assert len(lines) > 20
    for name, *words in (shlex.split(line, comments=True) for line in lines):
        known = {option for one in commands[name].params for option in (*one.opts, *one.secondary_opts)}
        assert {word.split("=")[0] for word in words if word.startswith("--")} <= known, name


def test_the_site_builds(tmp_path):
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--strict", "-q", "-d", tmp_path], cwd=ROOT, check=True)
    assert (tmp_path / "method" / "index.html").exists()
