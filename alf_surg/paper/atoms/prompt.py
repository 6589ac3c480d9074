"""What the language model is asked. The rules are those of the paper's section 4.3, in our own words."""

from dataclasses import dataclass

FEWEST, MOST, WORD_LIMIT = 2, 4, 20

Message = dict[str, str]

RULES = f"""\
You are a surgeon who explains surgical video. Split the phase that you are given into {FEWEST} to {MOST} actions.
- List them in the order in which they happen, with no overlap.
- Say only what the camera shows.
- In each action, name the instrument and what it acts on.
- Leave out colour, texture and opinion.
- Give each action one sentence of fewer than {WORD_LIMIT} words.
Answer with a numbered list and nothing else."""


@dataclass(frozen=True)
class Question:
    """All that a language model is ever told about the user's work."""

    operation: str
    phase: str
    instruments: str = ""
    targets: str = ""

    def __str__(self) -> str:
        return "\n".join(f"{field.title()}: {text}" for field, text in vars(self).items() if text)


EXAMPLE = Question("carpal tunnel release", "Ligament division", "retractor, scalpel", "transverse carpal ligament")
EXAMPLE_ACTIONS = (
    "A retractor holds the palmar fascia apart.",
    "A scalpel opens the transverse carpal ligament.",
    "Scissors divide the rest of the carpal ligament over the median nerve.",
)


def conversation(question: Question, complaint: str = "") -> list[Message]:
    """The rules, one worked example and the question. A second attempt says what was wrong with the last."""
    example_answer = "\n".join(f"{number}. {action}" for number, action in enumerate(EXAMPLE_ACTIONS, start=1))
    reminder = f"\n(Your last answer {complaint}.)" if complaint else ""
    return [
        {"role": "system", "content": RULES},
        {"role": "user", "content": str(EXAMPLE)},
        {"role": "assistant", "content": example_answer},
        {"role": "user", "content": f"{question}{reminder}"},
    ]
