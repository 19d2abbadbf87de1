"""The use of a slash or message command, as an event."""

from collections.abc import Sequence
from typing import cast

import discord
from discord import AppCommandOptionType as OptionType
from discord.app_commands import Choice

from backtalk.events import Invoked, User
from backtalk.grammar.command import Command
from backtalk_adapters.discord import login, slash
from backtalk_adapters.discord.channels import CANNOT_VIEW
from backtalk_adapters.discord.slash import Json
from backtalk_adapters.discord.translation import place_of, text_of, user_of
from backtalk_adapters.markup.names import plain_name

NO_BOT_USER = (
    "My commands were added to this server without my bot user, so I can read nothing here. "
    "Someone who manages the server can add me with"
)

Value = User | list[User] | str | int | float


def invocation(
    interaction: discord.Interaction, commands: Sequence[Command]
) -> tuple[Command, Invoked] | None:
    """None is for a command that Discord still lists, but the bot no longer has."""
    data = cast(Json, interaction.data)
    command, options = _called(data, commands)
    if command is None:
        return None
    return command, Invoked(
        channel=place_of(interaction),
        id=str(interaction.id),
        author=user_of(interaction.user),
        time=interaction.created_at,
        command=command.full_name,
        arguments=_arguments(command, options, _people(data.get("resolved", {})), interaction.guild),
        reply_to=data.get("target_id", ""),
        private=True,
    )


def obstacle(interaction: discord.Interaction, command: Command) -> str:
    """Why a command cannot work here, if it cannot. Discord offers them even where the bot has no access."""
    if interaction.guild_id is None or command.direct:
        return ""
    if interaction.client.get_guild(interaction.guild_id) is None:
        return f"{NO_BOT_USER} {login.invitation(interaction.client)}"
    # A moderator must still be able to stop and erase.
    return "" if interaction.app_permissions.view_channel or command.moderator else CANNOT_VIEW


def suggestions(interaction: discord.Interaction, commands: Sequence[Command]) -> list[Choice[str]]:
    """The choices that hold what has been typed so far, from those that start with it."""
    command, options = _called(cast(Json, interaction.data), commands)
    focused = next(option for option in options if option.get("focused")) if command else {}
    parameter = command and slash.parameters_by_option(command).get(focused["name"])
    typed = str(focused.get("value", "")).casefold()
    fitting = [choice for choice in (parameter.choices if parameter else ()) if typed in choice.casefold()]
    fitting.sort(key=lambda choice: not choice.casefold().startswith(typed))
    return [Choice(name=choice, value=choice) for choice in fitting[: slash.MOST_CHOICES]]


def _called(data: Json, commands: Sequence[Command]) -> tuple[Command | None, list[Json]]:
    if data.get("type") == discord.AppCommandType.message.value:
        return slash.menu(commands).get(data["name"]), []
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

    arguments: dict[str, Value] = {}
    for parameter in command.parameters:
        own = [name for name, one in slash.parameters_by_option(command).items() if one is parameter]
        if given := [option for option in options if option["name"] in own]:
            arguments[parameter.name] = (
                list(dict.fromkeys(people[option["value"]] for option in given))
                if parameter.many
                else value(given[0])
            )
    return arguments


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
