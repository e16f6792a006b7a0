"""The refusals and failures that a client is told of. They stay English, since programs match words."""

from dataclasses import dataclass

from warmchat.base.errors import (
    EngineDiedError,
    GrammarError,
    ModelError,
    PictureError,
    PromptError,
    SettingError,
    TemplateHungError,
)


@dataclass
class ApiError(Exception):
    """Clients repeat a request after a status of 500 or more. So what cannot succeed has to be a 400."""

    status: int
    message: str
    field: str | None = None  # of the request, such as "messages[2].content"

    @property
    def for_openai(self) -> dict[str, object]:
        kinds = {401: "authentication_error", 403: "permission_error"}
        kind = kinds.get(self.status, "invalid_request_error" if self.status < 500 else "server_error")
        return {"message": self.message, "type": kind, "param": self.field, "code": None}

    @property
    def for_anthropic(self) -> dict[str, object]:
        kinds = {
            400: "invalid_request_error", 401: "authentication_error", 403: "permission_error",
            404: "not_found_error", 413: "request_too_large", 503: "overloaded_error",
        }  # fmt: skip
        kind = kinds.get(self.status, "invalid_request_error" if self.status < 500 else "api_error")
        return {"type": kind, "message": self.message}


class TooLongError(ApiError):
    """The prompt does not fit. Coding agents shorten their history when they find these very words."""

    def __init__(self, tokens: int, context: int) -> None:
        super().__init__(
            400,
            f"This model's maximum context length is {context} tokens. The prompt has {tokens} tokens, and "
            "the reply needs at least one. Shorten the messages, or raise the context size.",
        )
        self._tokens, self._context = tokens, context

    @property
    def for_openai(self) -> dict[str, object]:
        return super().for_openai | {"code": "context_length_exceeded"}

    @property
    def for_anthropic(self) -> dict[str, object]:
        message = f"prompt is too long: {self._tokens} tokens > {self._context - 1} maximum"
        return super().for_anthropic | {"message": message}


def invalid(field: str, problem: str) -> ApiError:
    return ApiError(400, f"{field}: {problem}.", field)


def from_fault(error: Exception) -> ApiError:
    """Translate one of the app's expected errors."""
    if isinstance(error, EngineDiedError | TemplateHungError):
        return ApiError(503, str(error))
    return ApiError(
        400
        if isinstance(error, GrammarError | ModelError | PictureError | PromptError | SettingError)
        else 500,
        str(error),
    )
