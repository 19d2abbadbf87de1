"""`@command` and `@listen`: a function's signature is its grammar, and its docstring its help."""

from __future__ import annotations

import inspect
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack, overload

from backtalk.commands.context import Context
from backtalk.commands.parameters import Parameter
from backtalk.errors import BacktalkError
from backtalk.events import Event

Handler = Callable[..., Awaitable[str | None]]
Condition = Callable[[Context], bool]

NAME = re.compile(r"[a-z0-9_-]{1,32}")  # What every platform accepts.
TIMEOUT = 10.0


class DeclarationError(BacktalkError):
    def __init__(self, handler: Handler, problem: object) -> None:
        super().__init__(f"{place(handler)}: {problem}.")


def place(handler: Handler) -> str:
    code = inspect.unwrap(handler).__code__
    return f"{code.co_filename}:{code.co_firstlineno}"


class Options(TypedDict, total=False):
    name: str
    moderator: bool
    privacy: bool
    private: bool
    direct: bool
    urgent: bool
    bare: str
    refusal: str
    timeout: float | None


@dataclass(eq=False)
class Command:
    handler: Handler
    parent: Command | None = None
    name: str = ""
    moderator: bool = False
    """Only moderators may run it."""
    privacy: bool = False
    """A person's right: it works for ignored people too, and waits for the store if that is away."""
    private: bool = False
    """Its answers go to the asker alone, where the platform can do that."""
    direct: bool = False
    """It works in direct messages too. Every `privacy` command does."""
    urgent: bool = False
    """The rate limit may silence it but never drops it. Every `privacy` command is urgent."""
    bare: str = "run"
    """If it has subcommands, the name under which it is one of them itself, as `forget all` is."""
    refusal: str = "Only a moderator can do that."
    """What others are told. `{prefix}` stands for the channel's prefix."""
    timeout: float | None = TIMEOUT
    """After this many seconds it is cancelled, with an apology."""
    parameters: tuple[Parameter, ...] = field(init=False)
    subcommands: dict[str, Command] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.name = self.name or self.handler.__name__.strip("_")
        self.direct |= self.privacy
        self.urgent |= self.privacy
        try:
            self.parameters = tuple(map(Parameter.of, _parameters_after_context(self.handler)))
        except TypeError as problem:
            raise DeclarationError(self.handler, problem) from None
        if not NAME.fullmatch(self.name):
            raise DeclarationError(self.handler, "a command's name is 1 to 32 of a-z, 0-9, _ and -")
        if any(parameter.kind == "rest" for parameter in self.parameters[:-1]):
            raise DeclarationError(self.handler, "only the last parameter can be a Rest")
        required = [parameter.required for parameter in self.parameters]
        if required != sorted(required, reverse=True):
            raise DeclarationError(self.handler, "required parameters must come before optional ones")

    @property
    def full_name(self) -> str:
        return f"{self.parent.name} {self.name}" if self.parent else self.name

    @property
    def help(self) -> str:
        """The docstring, with each paragraph on one line."""
        paragraphs = (inspect.getdoc(self.handler) or "No description.").split("\n\n")
        return "\n".join(paragraph.replace("\n", " ") for paragraph in paragraphs)

    @property
    def summary(self) -> str:
        return self.help.partition("\n")[0]

    @property
    def usage(self) -> str:
        return " ".join([self.full_name, *(parameter.usage for parameter in self.parameters)])

    def family(self) -> Iterator[Command]:
        """This command, then its subcommands."""
        yield self
        yield from self.subcommands.values()

    def subcommand(self, **options: Unpack[Options]) -> Callable[[Handler], Command]:
        """Declare a subcommand. It is for moderators if this one is, unless it says otherwise."""

        def declare(handler: Handler) -> Command:
            inherited: Options = {
                "moderator": self.moderator,
                "private": self.private,
                "timeout": self.timeout,
            }
            child = Command(handler, self, **inherited | options)
            if self.parent:
                raise DeclarationError(handler, "a subcommand cannot have subcommands")
            if child.name in (self.bare, *self.subcommands):
                raise DeclarationError(handler, f"`{child.full_name}` is declared twice")
            self.subcommands[child.name] = child
            return child

        return declare


@dataclass(eq=False)
class Listener:
    handler: Handler
    when: Condition | None = None
    event: type[Event] = field(init=False)

    def __post_init__(self) -> None:
        match [parameter.annotation for parameter in _parameters_after_context(self.handler)]:
            case [type() as event] if issubclass(event, Event):
                self.event = event
            case _:
                raise DeclarationError(self.handler, "a listener takes a Context and one annotated event")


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


def _parameters_after_context(handler: Handler) -> list[inspect.Parameter]:
    try:
        parameters = list(inspect.signature(handler, eval_str=True).parameters.values())
    except NameError as problem:
        raise DeclarationError(handler, problem) from None
    takes_context = parameters and parameters[0].annotation in (Context, inspect.Parameter.empty)
    if not (inspect.iscoroutinefunction(handler) and takes_context):
        raise DeclarationError(handler, "a handler is an async function whose first parameter is the Context")
    return parameters[1:]
