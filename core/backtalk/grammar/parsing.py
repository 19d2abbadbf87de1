"""Reading a typed command: which one it is, and what its arguments are."""

import re
from collections.abc import Awaitable, Callable, Mapping

from backtalk.errors import UsageError
from backtalk.events import User
from backtalk.grammar.command import Command
from backtalk.grammar.parameters import TRAILING_MARKS
from backtalk.text.cleaning import LONGEST_MESSAGE, printable
from backtalk.text.prefixes import after_prefix

WORD = re.compile(r'["“„]([^"“”]+)["“”](?!\S)|\S+')

PersonReader = Callable[[str], Awaitable[tuple[User, str]]]
"""Reads a person off the front of some text, and returns the rest."""


def recognise(text: str, prefix: str, commands: Mapping[str, Command]) -> tuple[Command, str] | None:
    """The command that a message calls for, and the text of its arguments."""
    if (typed := after_prefix(text, prefix)) is None:
        return None
    name, rest = _first_name(printable(typed))
    command = commands.get(name)
    if command is None:
        return None
    name, after = _first_name(rest)
    if name in command.subcommands:
        return command.subcommands[name], after
    return command, after if command.subcommands and name == command.bare else rest


async def read_arguments(command: Command, text: str, read_person: PersonReader) -> dict[str, User | str]:
    """The text for each parameter, as yet unchecked, or for a `User` the person."""
    if len(text) > LONGEST_MESSAGE:
        raise UsageError(f"That is too long: I read up to {LONGEST_MESSAGE:,} characters.")
    arguments: dict[str, User | str] = {}
    for parameter in command.parameters:
        word = WORD.match(text := text.strip())
        if word is None:
            break
        if parameter.kind == "user":
            arguments[parameter.name], rest = await read_person(word[1] or text)
            text = text[word.end() :] if word[1] else rest
        elif parameter.kind == "rest" or (
            parameter.kind == "duration" and parameter is command.parameters[-1]
        ):
            arguments[parameter.name], text = text, ""
        else:
            arguments[parameter.name], text = word[1] or word[0], text[word.end() :]
    if text.strip():
        raise UsageError("I did not expect those last words.")
    return arguments


def check_arguments(command: Command, given: Mapping[str, object]) -> dict[str, object]:
    """The values to call a command's handler with."""
    for parameter in command.parameters:
        if parameter.required and parameter.name not in given:
            raise UsageError(f"{parameter.name.upper()} is missing.")
    return {one.name: one.convert(given[one.name]) for one in command.parameters if one.name in given}


def _first_name(text: str) -> tuple[str, str]:
    word, *rest = re.split(r"\s+", text, maxsplit=1)
    return word.lower().rstrip(TRAILING_MARKS), "".join(rest)
