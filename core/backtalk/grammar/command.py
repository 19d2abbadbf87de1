"""A command: a function whose signature is its grammar, and whose docstring is its help."""

from __future__ import annotations

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, TypedDict, Unpack, overload

from backtalk.errors import BacktalkError
from backtalk.grammar.parameters import Parameter, is_parameter_type

Handler = Callable[..., Awaitable[Any]]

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
    menu: str
    replied: str
    erases: bool
    late: bool
    overridable: bool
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
    menu: str = ""
    """Its label in the menu of a message, on platforms that have one. It then runs as a reply to that."""
    replied: str = ""
    """A parameter for people. If a reply leaves it out, it is the author of the message replied to."""
    erases: bool | None = None
    """It may erase, so it drops its asker's open question. A moderator's command does unless it says not."""
    late: bool = False
    """It also runs if it was sent while the bot was away, and must then see that it acts only once."""
    overridable: bool = False
    """It gives way to a command of the same name that was loaded before it."""
    timeout: float | None = TIMEOUT
    """After this many seconds it is cancelled, with an apology."""
    parameters: tuple[Parameter, ...] = field(init=False)
    subcommands: dict[str, Command] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.name = self.name or self.handler.__name__.strip("_")
        self.direct |= self.privacy
        self.urgent |= self.privacy
        self.erases = self.moderator if self.erases is None else self.erases
        try:
            self.parameters = tuple(map(Parameter.of, parameters_after_context(self.handler)))
        except TypeError as problem:
            raise DeclarationError(self.handler, problem) from None
        if not NAME.fullmatch(self.name):
            raise DeclarationError(self.handler, "a command's name is 1 to 32 of a-z, 0-9, _ and -")
        if any(this.is_greedy and not next.is_flag for this, next in pairwise(self.parameters)):
            raise DeclarationError(self.handler, "only the last parameter can be a Rest or a list")
        if self.replied not in ("", *(one.name for one in self.parameters if one.kind == "user")):
            raise DeclarationError(self.handler, "`replied` must name a User parameter")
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

    def with_choices(self, name: str, choices: Iterable[str]) -> Command:
        """A copy in which one parameter has choices that were not known when it was declared."""
        other = copy(self)
        other.parameters = tuple(
            replace(one, kind="choice", choices=tuple(choices)) if one.name == name else one
            for one in self.parameters
        )
        return other

    def family(self) -> Iterator[Command]:
        """This command, then its subcommands."""
        yield self
        yield from self.subcommands.values()

    @overload
    def subcommand(self, handler: Handler, /) -> Command: ...
    @overload
    def subcommand(self, /, **options: Unpack[Options]) -> Callable[[Handler], Command]: ...
    def subcommand(self, handler: Handler | None = None, /, **options: Unpack[Options]) -> Any:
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

        return declare(handler) if handler else declare


def parameters_after_context(handler: Handler) -> list[inspect.Parameter]:
    try:
        parameters = list(inspect.signature(handler, eval_str=True).parameters.values())
    except NameError as problem:
        raise DeclarationError(handler, problem) from None
    takes_context = parameters and not is_parameter_type(parameters[0].annotation)
    if not (inspect.iscoroutinefunction(handler) and takes_context):
        raise DeclarationError(handler, "a handler is an async function whose first parameter is the Context")
    return parameters[1:]
