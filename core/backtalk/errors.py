"""Failures that a person can act on. Each carries one plain sentence, fit for chat or a terminal."""


class BacktalkError(Exception):
    """Raise it in a command to refuse: its text is the answer."""


class UsageError(BacktalkError):
    """A command's arguments do not fit its signature."""


class NothingToSayError(BacktalkError):
    """The chain cannot make the sentence that was asked for."""


class StoreUnavailableError(BacktalkError):
    """The store cannot be reached. Every write is safe to repeat once it is back."""


class StoreFullError(BacktalkError):
    """The store is out of memory, so nothing was learned. Talking and forgetting still work."""


class ChannelFullError(BacktalkError):
    """Learning more would take a channel past its limit."""
