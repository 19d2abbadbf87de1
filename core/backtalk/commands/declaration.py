"""The decorators that make a plugin's functions commands, listeners and hooks."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack, overload

from backtalk.commands.context import Context
from backtalk.events import Event
from backtalk.grammar.command import Command, DeclarationError, Handler, Options, parameters_after_context

Condition = Callable[[Context], bool]
Moment = Literal["start", "stop"]


@dataclass(eq=False)
class Listener:
    handler: Handler
    when: Condition | None = None
    event: type[Event] = field(init=False)

    def __post_init__(self) -> None:
        match [parameter.annotation for parameter in parameters_after_context(self.handler)]:
            case [type() as event] if issubclass(event, Event):
                self.event = event
            case _:
                raise DeclarationError(self.handler, "a listener takes a Context and one annotated event")


@dataclass(eq=False)
class Hook:
    handler: Handler
    moment: Moment

    def __post_init__(self) -> None:
        if (
            not inspect.iscoroutinefunction(self.handler)
            or len(inspect.signature(self.handler).parameters) != 1
        ):
            raise DeclarationError(self.handler, "a hook is an async function that takes the Bot")


def on_start(handler: Handler) -> Hook:
    """Call an async function once as the bot starts, before any other handler."""
    return Hook(handler, "start")


def on_stop(handler: Handler) -> Hook:
    """Call an async function once as the bot stops, after all other handlers and before it disconnects."""
    return Hook(handler, "stop")


@overload
def command(handler: Handler, /) -> Command: ...
@overload
def command(**options: Unpack[Options]) -> Callable[[Handler], Command]: ...
def command(handler: Handler | None = None, /, **options: Unpack[Options]) -> Any:
    """Make an async function a command. What it returns is the answer."""
    return Command(handler, **options) if handler else lambda handler: Command(handler, **options)


@overload
def listen(handler: Handler, /) -> Listener: ...
@overload
def listen(*, when: Condition) -> Callable[[Handler], Listener]: ...
def listen(handler: Handler | None = None, /, *, when: Condition | None = None) -> Any:
    """Call an async function for each event of the type that it takes, or only `when` a test holds."""
    return Listener(handler) if handler else lambda handler: Listener(handler, when)
