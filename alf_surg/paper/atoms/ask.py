"""Asking until the answer is usable, a bounded number of times."""

from alf_surg.core.errors import AlfSurgError
from alf_surg.paper.atoms.answer import UselessAnswer, read_actions
from alf_surg.paper.atoms.chat import Chat
from alf_surg.paper.atoms.prompt import Question, conversation


def ask(chat: Chat, question: Question, *, attempts: int, seed: int) -> tuple[str, ...]:
    """One phase's atomic actions."""
    complaint = ""
    for attempt in range(attempts):
        answer = chat.reply(conversation(question, complaint), seed * attempts + attempt)
        try:
            return read_actions(answer)
        except UselessAnswer as useless:
            complaint = str(useless) if answer else "was empty or too long"
    raise AlfSurgError(
        f"{chat.name} gave no usable actions for {question.phase!r} in {attempts} attempts: the last answer "
        f"{complaint}. Try another --seed or --model, or name --instruments and --targets."
    )
