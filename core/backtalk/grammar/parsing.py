"""Reading a typed command: which one it is, and what its arguments are."""

import re
from collections.abc import Awaitable, Callable, Mapping
from itertools import zip_longest

from backtalk.errors import UsageError
from backtalk.events import User
from backtalk.grammar.command import Command
from backtalk.grammar.parameters import TRAILING_MARKS, Parameter
from backtalk.text.cleaning import LONGEST_MESSAGE, printable
from backtalk.text.durations import DURATION
from backtalk.text.lists import QUOTED
from backtalk.text.naming import without_greeting
from backtalk.text.prefixes import after_prefix

WORD = re.compile(rf"{QUOTED.pattern}|\S+")
LEADING_DURATION = re.compile(rf"({DURATION.pattern})[{TRAILING_MARKS}]*(?!\S)", DURATION.flags)
SPOKEN = {name.replace(" ", ""): name for name in ("help", "privacy", "forget me", "optout", "optin")}
MOST_PEOPLE = 50

Argument = User | list[User] | str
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


def spoken_command(text: str) -> str:
    """The command that words to the bot amount to, if they are only one of the few that need no prefix."""
    return SPOKEN.get(re.sub(r"[\W_]+", "", without_greeting(text).lower()), "") if len(text) < 30 else ""


async def read_arguments(
    command: Command, text: str, read_person: PersonReader, *, is_reply: bool = False
) -> dict[str, Argument]:
    """The text for each parameter, as yet unchecked, or for a `User` the person."""
    if len(text) > LONGEST_MESSAGE:
        raise UsageError(f"That is too long: I read up to {LONGEST_MESSAGE:,} characters.")
    arguments: dict[str, Argument] = {}
    for parameter, following in zip_longest(command.parameters, command.parameters[1:]):
        is_implied = is_reply and parameter.name == command.replied
        if (
            following
            and following.is_flag
            and (found := _before_flag(text, parameter, following, is_implied))
        ):
            text, arguments[following.name] = found
        if text := text.strip():
            arguments[parameter.name], text = await _read(parameter, text, read_person)
    if text.strip():
        raise UsageError("I did not expect those last words.")
    return arguments


def _before_flag(
    text: str, parameter: Parameter, flag: Parameter, is_implied: bool
) -> tuple[str, str] | None:
    """Take a flag off the end, where the parameter before it would swallow it or choke on it.

    A lone word is still the argument of one that takes all the rest, unless that `is_implied`.
    """
    *others, last = text.rsplit(maxsplit=1) or [""]
    is_number = parameter.kind in ("integer", "number", "duration")
    is_optional_person = parameter.kind == "user" and not (parameter.required or parameter.many)
    if last.casefold().rstrip(TRAILING_MARKS) == flag.choices[0] and (
        is_number or is_optional_person or is_implied or (parameter.is_greedy and others)
    ):
        return "".join(others), last
    return None


async def _read(parameter: Parameter, text: str, read_person: PersonReader) -> tuple[Argument, str]:
    """One argument off the front of some text, and the rest."""
    if parameter.many:
        people: list[User] = []
        while text := text.lstrip(", ").strip():
            if len(people) == MOST_PEOPLE:
                raise UsageError(f"I take up to {MOST_PEOPLE} people at once.")
            person, text = await _read_person(text, read_person)
            people.append(person)
        return list({person.id: person for person in people}.values()), ""
    if parameter.kind == "user":
        return await _read_person(text, read_person)
    if parameter.kind == "rest":
        return text, ""
    word = (parameter.kind == "duration" and LEADING_DURATION.match(text)) or WORD.match(text)
    assert word
    return word[1] or word[0], text[word.end() :]


async def _read_person(text: str, read_person: PersonReader) -> tuple[User, str]:
    quoted = QUOTED.match(text)
    person, rest = await read_person(quoted[1] if quoted else text)
    return person, text[quoted.end() :] if quoted else rest


def check_arguments(command: Command, given: Mapping[str, object]) -> dict[str, object]:
    """The values to call a command's handler with."""
    for parameter in command.parameters:
        if parameter.required and parameter.name not in given:
            raise UsageError(parameter.missing)
    return {one.name: one.convert(given[one.name]) for one in command.parameters if one.name in given}


def _first_name(text: str) -> tuple[str, str]:
    word, *rest = re.split(r"\s+", text, maxsplit=1)
    return word.lower().rstrip(TRAILING_MARKS), "".join(rest)
