"""The quality check's prompts: facts placed before a long text, and questions whose answers are known."""

from dataclasses import dataclass
from datetime import date

from warmchat.base.i18n import tr_noop
from warmchat.messages.parts import History, PromptMessage
from warmchat.prompt.builder import PromptBuilder

FACTS = "Remember this: the harbour master is called Ottoline Brack, and the gate's code is 48213.\n\n"
LONG_REPLY = "Now write a long story about a night market, with many characters."


@dataclass(frozen=True)
class Problem:
    """One question, and the text that a right answer contains."""

    task: str  # the name shown to the user
    text: str
    lead: str  # the start of the reply is given, so that a few generated tokens decide the result
    answer: str


QUESTIONS = (
    Problem(
        tr_noop("Recall a name"),
        "What is the harbour master called?",
        "The harbour master is called",
        "Ottoline",
    ),
    Problem(tr_noop("Recall a number"), "What is the gate's code?", "The gate's code is", "48213"),
    Problem(
        tr_noop("Copy a code"), "Copy this exactly: plum-77-Zk-orbit", "Here it is: plum", "-77-Zk-orbit"
    ),
    Problem(tr_noop("Add"), "What is 27 + 45?", "27 + 45 =", "72"),
    Problem(tr_noop("Multiply"), "What is 12 * 12?", "12 * 12 =", "144"),
    Problem(
        tr_noop("Code"), "Write is_even(n) in Python.", "```python\ndef is_even(n):\n    return n", "% 2 == 0"
    ),
)


def prompt(builder: PromptBuilder, text: str, question: str, lead: str = "") -> list[int]:
    say = PromptMessage.of
    messages = (say("user", FACTS + text), say("assistant", "I have read it."), say("user", question))
    started = say("assistant", lead) if lead else None
    return builder.build(
        History(messages, date(2025, 1, 1), reasoning=False, started=started)
    ).tokens.text_only()
