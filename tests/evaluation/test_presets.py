"""Every preset, on a synthetic corpus in each of the paper's three layouts."""

import json
from dataclasses import replace

import pytest
from PIL import Image

from alf_surg.evaluation import adapters
from alf_surg.evaluation.baselines import proto_clip, two_stage
from alf_surg.evaluation.presets import PRESETS
from tests.corpora.synthetic import write_corpus

TITLES = {"cholec80": "Cholec80", "bernbypass70": "BernBypass70", "strasbypass70": "StrasBypass70"}


@pytest.fixture
def short_recipes(monkeypatch):
    monkeypatch.setattr(adapters, "RECIPE", replace(adapters.RECIPE, steps=3))
    monkeypatch.setattr(proto_clip, "EPISODES", proto_clip.CHECK_EVERY)
    monkeypatch.setattr(two_stage, "STEPS_AN_EXAMPLE", 5)


@pytest.mark.parametrize(
    ("corpus", "media", "phases"),
    [("cholec80", "videos", 7), ("bernbypass70", "frames", 8), ("strasbypass70", "videos", 10)],
)
def test_every_preset_runs_to_the_end(cli, tmp_path, tiny_backbone, short_recipes, corpus, media, phases):
    write_corpus(corpus, tmp_path / "corpus", validation=1, media=media)
    out, tiny = tmp_path / "out", ("--backbone", tiny_backbone, "--resnet", tiny_backbone)
    short = "--shots", 2, "--support-sets", 1, "--encoder-steps", 1
    done = cli("evaluate", f"{corpus}={tmp_path / 'corpus'}", "--preset", "all", "--out", out, *tiny, *short)
    assert done.status == 0, done.err

    for name, preset in PRESETS.items():
        results = json.loads((out / f"{name}.json").read_text())["results"]
        assert tuple(dict.fromkeys(result["name"] for result in results)) == preset.methods
        assert all(0 <= result["f1"]["mean"] <= 100 for result in results)
        # A backbone with random weights can get every frame wrong zero-shot; whatever has learnt cannot.
        assert all(result["f1"]["mean"] > 0 for result in results if result["name"] != "zero-shot")
        assert all(len(result["prompts"]["phases"]) == phases for result in results)
        assert (out / f"{name}.md").read_text() in done.out
        assert (out / f"{name}.tex").read_text().count(r" \\") == len(results) + 1
        if preset.figure:
            assert len(Image.open(out / f"{name}-{TITLES[corpus]}.png").getcolors(2**24)) > 100
    assert "at most 1 encoder steps" in (out / "table1.md").read_text()
    assert [each["chunk_frames"] for each in json.loads((out / "table3.json").read_text())["results"]] == [4, 8, 16]
