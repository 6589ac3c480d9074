"""Reading a language model's answer, and refusing one that breaks the rules. Nothing is mended or made up."""

import json
import re

from alf_surg.paper.atoms.prompt import EXAMPLE_ACTIONS, FEWEST, MOST, WORD_LIMIT

THINKING = re.compile(r"<think>.*?(</think>|\Z)", re.DOTALL)
ITEM = re.compile(r"^[ \t]*(?:(\d+)[.)]|[-*•])[ \t]+(.+)$", re.MULTILINE)
JSON_LIST = re.compile(r"\[\s*\".*\"\s*\]", re.DOTALL)
CHATTER = re.compile(r"(I|sorry|as an AI)\b|<", re.IGNORECASE)


class UselessAnswer(Exception):
    """The message completes "The answer ...", for the model and for the user."""


def read_actions(answer: str) -> tuple[str, ...]:
    """The actions of a numbered, bulleted or JSON list."""
    actions = tuple(" ".join(item.replace("**", "").split()) for item in _items(THINKING.sub("", answer)))
    if not FEWEST <= len(actions) <= MOST:
        raise UselessAnswer(f"listed {len(actions)} actions, where {FEWEST} to {MOST} are needed")
    if any(len(action.split()) >= WORD_LIMIT for action in actions):
        raise UselessAnswer(f"had an action of {WORD_LIMIT} words or more")
    if any(len(re.findall(r"[^\W\d]+", action)) < 2 or CHATTER.match(action) for action in actions):
        raise UselessAnswer("had an item that is no action")
    if len({action.casefold() for action in actions}) < len(actions):
        raise UselessAnswer("repeated an action")
    if set(actions) & set(EXAMPLE_ACTIONS):
        raise UselessAnswer("copied the example")
    return actions


def _items(answer: str) -> list[str]:
    if listed := JSON_LIST.search(answer):
        try:
            return [item if isinstance(item, str) else "" for item in json.loads(listed[0])]
        except ValueError:
            raise UselessAnswer("was not a list") from None
    items = ITEM.findall(answer)
    if any(number not in ("", str(place)) for place, (number, _) in enumerate(items, start=1)):
        raise UselessAnswer("was not one list in order")
    return [text for _, text in items]
