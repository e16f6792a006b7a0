"""Faults of the input or the environment. Each message is one sentence for the user."""

from warmchat.base.i18n import tr


class WarmchatError(Exception):
    """Takes a template and its values, so that an engine's error is translated where it is shown."""

    def __str__(self) -> str:
        return tr(*self.args)


class SettingError(WarmchatError):
    """A setting is out of range, or cannot work with the others or on this machine."""


class ModelError(WarmchatError):
    """The model file is missing or cannot be used."""


class LoadError(ModelError):
    """llama.cpp refused a model that looked sound."""


class PromptError(WarmchatError):
    """The chat template failed."""


class ContextFullError(WarmchatError):
    """The chat no longer fits in the context."""


class MessageTooLongError(ContextFullError):
    """The newest message does not fit even with every older turn dropped."""


class ChatBusyError(WarmchatError):
    """A reply is being written in the chat, so nothing else can be added to it yet."""


class ChatErasedError(WarmchatError):
    """The chat was erased while the engine was working on it."""


class EngineDiedError(WarmchatError):
    """The engine's process ended or hung. The next request starts a new one."""


class ServerError(WarmchatError):
    """A server could not be reached, refused, or broke off."""


class CancelledError(Exception):
    """The user stopped the work. Not a fault, so nothing is reported."""
