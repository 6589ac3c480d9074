import json

import pytest

from alf_surg.paper.atoms.answer import UselessAnswer, read_actions
from alf_surg.paper.atoms.prompt import EXAMPLE_ACTIONS

LIFT, CUT = ACTIONS = ("A grasper lifts the appendix.", "A stapler divides its base.")


@pytest.mark.parametrize(
    "answer",
    [
        f"1. {LIFT}\n2. {CUT}",
        f"Here you are:\r\n\r\n 1) **{LIFT}**\r\n 2) {CUT}\r\n\r\nI hope that helps.",
        f"- {LIFT}\n- {CUT}",
        f"<think>\n1. First I plan.\n</think>\n1. {LIFT}\n2. {CUT}",
        json.dumps(ACTIONS),
        f"```json\n{json.dumps({'Phase Label': 'Stapling', 'Atomic Actions': ACTIONS}, indent=2)}\n```",
    ],
)
def test_lists_are_read_as_models_write_them(answer):
    assert read_actions(answer) == ACTIONS


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        ("I cannot help with that.", "listed 0 actions"),
        (f"1. {LIFT}", "listed 1 actions"),
        ("\n".join(f"- A hook cuts band {letter}" for letter in "abcde"), "listed 5 actions"),
        (f"1. {LIFT}\n2. {'word ' * 20}", "20 words or more"),
        (f"2. {CUT}\n1. {LIFT}", "in order"),
        (f"1. {LIFT}\n2. {LIFT.lower()}", "repeated"),
        (f"1. {LIFT}\n2. ...", "no action"),
        ("1. Sorry, no.\n2. I cannot say.", "no action"),
        ('["<first action here>", "<second action here>"]', "no action"),
        (f'["{LIFT}", 3, "{CUT}"]', "no action"),
        (f'["{LIFT}" "{CUT}"]', "not a list"),
        (json.dumps(EXAMPLE_ACTIONS), "copied the example"),
    ],
)
def test_useless_answers_are_refused(answer, complaint):
    with pytest.raises(UselessAnswer, match=complaint):
        read_actions(answer)


def test_nineteen_words_are_allowed():
    assert len(read_actions(f"1. {LIFT}\n2. {'word ' * 19}")) == 2
