"""The card, as the Hub client and a Markdown renderer read it."""

from html import unescape
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from alf_surg.backbones.download import card_license
from alf_surg.core.procedure import Procedure
from alf_surg.hub.card import as_text, exposure, render_card

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_the_stored_example_is_current(config):
    assert render_card(config) == (Path(__file__).parents[2] / "hub_cards" / "adapter.md").read_text()


def test_the_metadata_holds_backbone_and_scores(config):
    estimate = {"accuracy": [81, 95], "f1": [70, 90], "phase_f1": [[65, 80], None, *[[71, 99]] * 5], "recordings": 3}
    card = ModelCard(render_card(config | {"estimate": estimate}, "org/site"))
    assert (card.data.base_model, card.data.license) == (config["feature_spec"]["backbone"], "apache-2.0")
    assert {result.metric_type: result.metric_value for result in card.data.eval_results} == {
        "accuracy": 81,
        "f1": 70,
    }
    assert all(
        words in card.text
        for words in (config["feature_spec"]["revision"], '("org/site")', "| Preparation | 65 to 80 |")
    )
    assert ModelCard(render_card(config)).data.eval_results is None


def with_license(config, license, backbone="org/backbone"):
    return ModelCard(
        render_card(config | {"feature_spec": {"backbone": backbone, "revision": "0", "license": license}})
    )


@pytest.mark.parametrize("license", ["cc-by-nc-sa-4.0", "fair-noncommercial-research-license", "apple-amlr"])
def test_a_non_commercial_backbone_makes_a_non_commercial_adapter(config, license):
    card = with_license(config, license, "hecvl")
    assert (card.data.base_model, card.data.license) == (None, license)
    assert "Non-commercial use only" in card.text
    assert "commercial" not in with_license(config, "ncsa").text


def test_a_backbones_own_license_keeps_its_name(config, tmp_path):
    (tmp_path / "README.md").write_text("---\nlicense: other\nlicense_name: lab-terms\n---\n")
    card = with_license(config, card_license(tmp_path))
    assert (card.data.license, card.data.license_name) == ("other", "lab-terms")
    assert "may forbid commercial use" in card.text
    assert with_license(config, "other").data.license_name


@pytest.mark.parametrize(
    ("operations", "words"),
    [
        ([1] * 7, "Every phase was averaged over only 1 operation. Such a prototype is nearly one patient's clip"),
        ([2, 5, 5, 5, 5, 5, 5], "Preparation: averaged over only 2 operations"),
        ([9] * 7, "Every phase was averaged over 9 operations"),
    ],
)
def test_the_card_says_how_few_operations(config, operations, words):
    assert exposure(config | {"operations": operations}).startswith(words)
    assert words in render_card(config | {"operations": operations})


def test_names_stay_text(config):
    names = ["<script>alert(1)</script>", "{{7*7}} {% raw %}", "a | b", "![x](https://example.org/x.png)", "=1+1"]
    procedure = Procedure.from_names(names).to_dict() | {"name": "x\n---\nlicense: mit"}
    card = ModelCard(render_card(config | {"procedure": procedure, "site": names[0]}))
    page = MARKDOWN.render(card.text)
    assert card.data.license == "apache-2.0"
    assert not any(tag in page for tag in ("<script", "<img", "<a ", "<hr"))
    assert all(f"<td>{name}</td>" in unescape(page) for name in names)


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126), min_size=1).filter(str.strip))
@example("1. **x** &amp; ~~y~~ `z` \\")
def test_any_text_survives_a_table_cell(text):
    cell = MARKDOWN.render(f"| h |\n|---|\n| {as_text(text)} |").partition("<td>")[2].partition("</td>")[0]
    assert "<" not in cell
    assert unescape(cell) == " ".join(text.split())
