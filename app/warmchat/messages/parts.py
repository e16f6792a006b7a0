"""What a prompt is made from."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class PromptMessage:
    role: str
    text: str
    documents: tuple[tuple[str, str], ...] = ()  # name and text of each attachment
    reasoning: str = ""
    tokens: tuple[int, ...] = ()  # what the model produced, which its text may not tokenize back to
    tokenizer: str = ""  # hash of the vocabulary that those ids belong to
    pinned: bool = False

    def parts(self) -> list[str]:
        """Documents come first, so that the question can change and they stay warm."""
        documents = [f'<document name="{name}">\n{text}\n</document>' for name, text in self.documents]
        return [*documents, self.text] if self.text or not documents else documents


@dataclass(frozen=True)
class History:
    messages: tuple[PromptMessage, ...]
    today: date  # as the template sees it
    reasoning: bool | None = None  # None leaves it to the template
    started: PromptMessage | None = None  # a cut reply to go on with
