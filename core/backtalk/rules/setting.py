"""One setting: how it is declared, and how its value is typed and shown."""

import inspect
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Generic, TypeVar

from backtalk.errors import BacktalkError, UsageError
from backtalk.grammar.command import NAME, Handler
from backtalk.grammar.parameters import Parameter
from backtalk.text.durations import format_duration

Value = TypeVar("Value")

NOTHING = ("never", "none", "off")
LONGEST_VALUE = 1_000


class Setting(Generic[Value]):
    """Something that moderators change with `!set`. A value is stored, shown and typed as the same text.

    `type` is anything that a command's parameter can be, apart from a person. With `| None` it also takes
    `never`, `none` or `off`. `takes` completes "It takes ...". `read` and `show` replace the type's own
    way from text to value, which raises `ValueError`, and back. One that is `overridable` gives way to a
    setting of the same name that was loaded before it, and then always has its default.
    """

    def __init__(
        self,
        name: str,
        type: Any,
        default: Value,
        help: str = "",
        *,
        takes: str = "",
        read: Callable[[str], Any] = str,
        show: Callable[[Value], str] | None = None,
        overridable: bool = False,
    ) -> None:
        declared = inspect.Parameter("value", inspect.Parameter.KEYWORD_ONLY, annotation=type)
        self._parameter = Parameter.of(declared)
        if not NAME.fullmatch(name) or self._parameter.kind == "user":
            raise TypeError("a setting's name is 1 to 32 of a-z, 0-9, _ and -, and its type is not User")
        self.name, self.default, self.help = name, default, help
        self.overridable = overridable
        self.on_change: Handler | None = None
        self._takes, self._read, self._show = takes, read, show

    def changed(self, handler: Handler) -> Handler:
        """Call a function with a context for each channel where it is set. Its result joins the answer."""
        self.on_change = handler
        return handler

    def parse(self, text: str) -> Any:
        """The value of some text, or a `BacktalkError` that says what it takes."""
        text = text.strip()
        if len(text) > LONGEST_VALUE or not text.isprintable():
            raise BacktalkError(f"The {self.name} setting takes {self._takes or 'one short line'}.")
        if self._parameter.nullable and text.lower() in {*NOTHING} - {*self._parameter.choices}:
            return None
        try:
            return self._parameter.convert(self._read(text))
        except (UsageError, ValueError) as mistake:
            if self._takes:
                raise BacktalkError(f"The {self.name} setting takes {self._takes}.") from None
            wanted = str(mistake).partition("should")[2] or " be something else."
            raise BacktalkError(f"The {self.name} setting should{wanted}") from None

    def show(self, value: Value) -> str:
        match value:
            case None:
                return "never" if self._parameter.kind == "duration" else "none"
            case _ if self._show:
                return self._show(value)
            case bool():
                return "on" if value else "off"
            case timedelta():
                return format_duration(value)
        return str(value)
