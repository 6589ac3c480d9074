"""The presets, on synthetic corpora in the paper's layouts, where a frame's colour tells its phase."""

import json
from dataclasses import replace

import pytest
from PIL import Image

from alf_surg.evaluation.baselines import proto_clip, two_stage
from alf_surg.evaluation.experiments import PRESETS
from alf_surg.paper import method
from alf_surg.training.loop import train
from tests.corpora.synthetic import write_corpus

BARELY_LEARNT = ("commonest", "zero-shot", "resnet50", "2sfs")
"""The backbone's weights are random, and an encoder gets one step."""


@pytest.fixture
def evaluated(cli, tmp_path, tiny_backbone, monkeypatch):
    def briefly(model, batches, recipe, **options):
        train(model, batches, replace(recipe, steps=min(recipe.steps, 3)), **options)

    monkeypatch.setattr(method, "train", briefly)
    monkeypatch.setattr(proto_clip, "EPISODES", proto_clip.CHECK_EVERY)
    monkeypatch.setattr(two_stage, "STEPS_AN_EXAMPLE", 5)

    def run(corpus, media, *words):
        write_corpus(corpus, tmp_path / "corpus", validation=1, media=media, seconds=16)
        tiny = "--backbone", tiny_backbone, "--resnet", tiny_backbone
        short = "--shots", 2, "--support-sets", 1, "--encoder-steps", 1
        done = cli("evaluate", f"{corpus}={tmp_path / 'corpus'}", "--out", tmp_path, *tiny, *short, *words)
        assert done.status == 0, done.err
        return done.out

    return run


def test_every_preset_makes_its_tables_and_figure(evaluated, tmp_path):
    printed = evaluated("cholec80", "videos", "--preset", "all")
    for name, preset in PRESETS.items():
        results = json.loads((tmp_path / f"{name}.json").read_text())["results"]
        assert tuple(dict.fromkeys(result["name"] for result in results)) == preset.methods
        assert {result["name"] for result in results if result["f1"]["mean"] < 60} <= set(BARELY_LEARNT)
        assert (tmp_path / f"{name}.md").read_text() in printed
        assert (tmp_path / f"{name}.tex").read_text().count(r" \\") == len(results) + 1
        if preset.figure:
            assert len(Image.open(tmp_path / f"{name}-Cholec80.png").getcolors(2**24)) > 100
    assert "at most 1 encoder steps" in (tmp_path / "table1.md").read_text()
    table3 = json.loads((tmp_path / "table3.json").read_text())["results"]
    assert [result["chunk_frames"] for result in table3] == [4, 8, 16]


@pytest.mark.parametrize(
    ("corpus", "media", "phases"), [("bernbypass70", "frames", 8), ("strasbypass70", "videos", 10)]
)
def test_a_bypass_corpus_is_scored_on_the_papers_phases(evaluated, tmp_path, corpus, media, phases):
    evaluated(corpus, media, "--method", "commonest", "--method", "linear-probe")
    commonest, probe = json.loads((tmp_path / "results.json").read_text())["results"]
    assert len(probe["prompts"]["phases"]) == phases
    assert commonest["accuracy"]["mean"] == pytest.approx(100 / phases, abs=1) and probe["f1"]["mean"] > 80
