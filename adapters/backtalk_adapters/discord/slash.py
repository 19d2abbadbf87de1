"""Slash commands, made from the same declarations as typed ones."""

import logging
from collections.abc import Sequence
from typing import Any

import discord
from discord import AppCommandOptionType as OptionType

from backtalk.errors import BacktalkError
from backtalk.grammar.command import Command
from backtalk.grammar.parameters import Kind, Parameter
from backtalk_adapters.discord.failures import explained

log = logging.getLogger(__name__)

Json = dict[str, Any]

LONGEST_DESCRIPTION = 100
LONGEST_NAME = 32
MOST_CHOICES = 25
"""A parameter with more suggests them as they are typed."""
MOST_PEOPLE = 10
"""An option holds one person, so a `list[User]` becomes this many."""
SERVER, DIRECT = 0, 1
OPTIONS: dict[Kind, tuple[OptionType, str]] = {
    "word": (OptionType.string, "A word or phrase"),
    "rest": (OptionType.string, "Some text"),
    "choice": (OptionType.string, "Pick one"),
    "duration": (OptionType.string, "A length of time, such as 10m or 2d"),
    "integer": (OptionType.integer, "A whole number"),
    "number": (OptionType.number, "A number"),
    "user": (OptionType.user, "A person"),
}
COMPARED = (
    *("name", "description", "type", "options", "required", "choices", "value"),
    *("autocomplete", "contexts", "default_member_permissions"),
)


async def sync(client: discord.Client, commands: Sequence[Command]) -> None:
    """Register the commands, unless Discord has just these already."""
    assert client.application_id
    wanted: list[Any] = [declaration(command) for command in commands]
    wanted += [_menu_entry(label, command) for label, command in menu(commands).items()]
    try:
        with explained():
            registered = await client.http.get_global_commands(client.application_id)
            if _by_name(registered) != _by_name(wanted):
                await client.http.bulk_upsert_global_commands(client.application_id, wanted)
                log.info("Registered %d slash commands.", len(wanted))
    except BacktalkError as problem:
        log.warning("The slash commands were not updated; typed ones still work. %s", problem)


def declaration(command: Command) -> Json:
    family = list(command.family())
    declared = _described(command, command.name) | _offered(discord.AppCommandType.chat_input, family)
    if command.subcommands:  # Discord cannot call such a command bare.
        declared["options"] = [
            _described(member, member.name if member.parent else member.bare)
            | {"type": OptionType.subcommand.value}
            for member in family
        ]
    return declared


def menu(commands: Sequence[Command]) -> dict[str, Command]:
    """What a message's Apps menu offers, by label."""
    return {one.menu[:LONGEST_NAME]: one for command in commands for one in command.family() if one.menu}


def _menu_entry(label: str, command: Command) -> Json:
    return {"name": label} | _offered(discord.AppCommandType.message, [command])


def _offered(kind: discord.AppCommandType, family: Sequence[Command]) -> Json:
    """How, where and to whom Discord offers some commands."""
    offered: Json = {
        "type": kind.value,
        "integration_types": [SERVER],
        "contexts": [SERVER, DIRECT] if any(member.direct for member in family) else [SERVER],
    }
    if all(member.moderator for member in family):  # This only tidies the menu: the engine does the checking.
        offered["default_member_permissions"] = str(discord.Permissions(manage_messages=True).value)
    return offered


def _described(command: Command, name: str) -> Json:
    summary = command.summary.replace("{prefix}", "/")
    if len(summary) > LONGEST_DESCRIPTION:
        summary = summary[: LONGEST_DESCRIPTION - 1] + "…"
    return {"name": name, "description": summary, "options": _options(command)}


def _options(command: Command) -> list[Json]:
    options = []
    for name, parameter in parameters_by_option(command).items():
        kind, description = OPTIONS[parameter.kind]
        required = parameter.required and name == _option_name(parameter)
        option: Json = {"name": name, "description": description, "type": kind.value, "required": required}
        if len(parameter.choices) > MOST_CHOICES:
            option["autocomplete"] = True
        elif parameter.choices:
            option["choices"] = [{"name": choice, "value": choice} for choice in parameter.choices]
        options.append(option)
    return options


def parameters_by_option(command: Command) -> dict[str, Parameter]:
    options = {_option_name(parameter): parameter for parameter in command.parameters}
    for parameter in command.parameters:
        if parameter.many:
            options |= {
                _option_name(parameter, str(number)): parameter for number in range(2, MOST_PEOPLE + 1)
            }
    return options


def _option_name(parameter: Parameter, suffix: str = "") -> str:
    return parameter.name.lower()[: LONGEST_NAME - len(suffix)] + suffix


def _by_name(commands: Sequence[Any]) -> Json:
    return {f"{command['type']} {command['name']}": _essence(command) for command in commands}


def _essence(value: Any) -> Any:
    """Discord adds fields of its own, and leaves out empty ones."""
    if isinstance(value, dict):
        return {field: _essence(value[field]) for field in COMPARED if value.get(field)}
    return list(map(_essence, value)) if isinstance(value, list) else value
