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
MOST_CHOICES = 25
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
    *("contexts", "default_member_permissions"),
)


async def sync(client: discord.Client, commands: Sequence[Command]) -> None:
    """Register the commands, unless Discord has just these already."""
    assert client.application_id
    wanted: list[Any] = [declaration(command) for command in commands]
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
    declared = _described(command, command.name) | {
        "type": discord.AppCommandType.chat_input.value,
        "integration_types": [SERVER],
        "contexts": [SERVER, DIRECT] if any(member.direct for member in family) else [SERVER],
    }
    if command.subcommands:  # Discord cannot call such a command bare.
        declared["options"] = [
            _described(member, member.name if member.parent else member.bare)
            | {"type": OptionType.subcommand.value}
            for member in family
        ]
    if all(member.moderator for member in family):  # This only tidies the menu: the engine does the checking.
        declared["default_member_permissions"] = str(discord.Permissions(manage_messages=True).value)
    return declared


def _described(command: Command, name: str) -> Json:
    summary = command.summary.replace("{prefix}", "/")
    if len(summary) > LONGEST_DESCRIPTION:
        summary = summary[: LONGEST_DESCRIPTION - 1] + "…"
    return {"name": name, "description": summary, "options": list(map(_option, command.parameters))}


def _option(parameter: Parameter) -> Json:
    kind, description = OPTIONS[parameter.kind]
    option: Json = {
        "name": option_name(parameter),
        "description": description,
        "type": kind.value,
        "required": parameter.required,
    }
    if 0 < len(parameter.choices) <= MOST_CHOICES:
        option["choices"] = [{"name": choice, "value": choice} for choice in parameter.choices]
    return option


def option_name(parameter: Parameter) -> str:
    return parameter.name.lower()[:32]


def _by_name(commands: Sequence[Any]) -> Json:
    return {command["name"]: _essence(command) for command in commands}


def _essence(value: Any) -> Any:
    """Discord adds fields of its own, and leaves out empty ones."""
    if isinstance(value, dict):
        return {field: _essence(value[field]) for field in COMPARED if value.get(field)}
    return list(map(_essence, value)) if isinstance(value, list) else value
