"""A slash command's use, or a click on the Confirm button, as an event."""

from collections.abc import Sequence
from typing import cast

import discord
from discord import AppCommandOptionType as OptionType

from backtalk.events import Invoked, User
from backtalk.grammar.command import Command
from backtalk_adapters.discord.slash import Json, option_name
from backtalk_adapters.discord.translation import Place, channel_of, direct_channel, text_of, user_of
from backtalk_adapters.markup.names import plain_name

CONFIRM = "confirm:"
"""A button's id is this and the id of what asked for it, so that it outlives the process."""

Value = User | str | int | float


def invocation(
    interaction: discord.Interaction, commands: Sequence[Command]
) -> tuple[Command, Invoked] | None:
    """None is for a command that Discord still lists, but the bot no longer has."""
    data, place = cast(Json, interaction.data), interaction.channel
    assert place
    clicked = interaction.type is discord.InteractionType.component
    command, options = _called({"name": "confirm"} if clicked else data, commands)
    if command is None:
        return None
    arguments = _arguments(command, options, _people(data.get("resolved", {})), interaction.guild)
    return command, Invoked(
        channel=channel_of(place) if isinstance(place, Place) else direct_channel(place.id),
        id=str(interaction.id),
        author=user_of(interaction.user),
        time=interaction.created_at,
        command=command.full_name,
        arguments={"question": data["custom_id"].removeprefix(CONFIRM)} if clicked else arguments,
    )


def _called(data: Json, commands: Sequence[Command]) -> tuple[Command | None, list[Json]]:
    command = next((one for one in commands if one.name == data["name"]), None)
    options = data.get("options", [])
    if command and options and options[0]["type"] == OptionType.subcommand.value:
        family = {command.bare: command, **command.subcommands}
        return family.get(options[0]["name"]), options[0].get("options", [])
    return command, options


def _arguments(
    command: Command, options: list[Json], people: dict[str, User], guild: discord.Guild | None
) -> dict[str, Value]:
    names = {int(person.id): person.name for person in people.values()}

    def value(option: Json) -> Value:
        given: str | int | float = option["value"]
        if option["type"] == OptionType.user.value:
            return people[str(given)]
        return text_of(given, guild, names) if isinstance(given, str) else given

    parameters = {option_name(parameter): parameter.name for parameter in command.parameters}
    return {parameters[one["name"]]: value(one) for one in options if one["name"] in parameters}


def _people(resolved: Json) -> dict[str, User]:
    nicknames = {id: member.get("nick") for id, member in resolved.get("members", {}).items()}
    return {
        id: User(
            id=id,
            name=plain_name(nicknames.get(id) or user.get("global_name") or user["username"]),
            bot=user.get("bot", False),
        )
        for id, user in resolved.get("users", {}).items()
    }
