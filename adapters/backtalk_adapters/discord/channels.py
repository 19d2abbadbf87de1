"""Finding a server's channels and threads, and what the bot may do in them."""

import re
from functools import lru_cache

import discord

from backtalk.errors import BacktalkError
from backtalk.events import Channel
from backtalk_adapters.discord.failures import DeniedError, GoneError, OutageError, explained
from backtalk_adapters.discord.ids import snowflake
from backtalk_adapters.markup.names import plain_name

ServerChannel = discord.abc.GuildChannel | discord.Thread

CANNOT_VIEW = (
    "I cannot see this channel: give me the View Channel permission here, "
    "or mention me if it is a private thread."
)

_ID_OR_LINK = re.compile(
    r"<?(?:#|discord:|https?://(?:\w+\.)?discord(?:app)?\.com/channels/[0-9]+/)?([0-9]{15,})(?:/[0-9]*)?>?"
)


async def find(client: discord.Client, channel_id: int) -> ServerChannel:
    """Archived threads are not in the cache."""
    cached = client.get_channel(channel_id)
    return cached if isinstance(cached, ServerChannel) else await fetch(client, channel_id)


async def fetch(client: discord.Client, channel_id: int) -> ServerChannel:
    try:
        with explained():
            found = await client.fetch_channel(channel_id)
    except DeniedError:
        raise DeniedError(CANNOT_VIEW) from None
    if not isinstance(found, ServerChannel):
        raise GoneError("That is not a channel of a server.")
    return found


async def locate(client: discord.Client, channel: Channel) -> ServerChannel:
    channel_id = snowflake(channel.thread or channel.id)
    if channel_id is None:
        raise GoneError("That is not a Discord channel.")
    return await find(client, channel_id)


def permissions(
    channel: ServerChannel, holder: discord.Member | discord.Role | None = None
) -> discord.Permissions:
    """What a member or role, or else the bot, may do. It is nothing while the server is in an outage."""
    holder = holder or channel.guild.me
    is_orphan = isinstance(channel, discord.Thread) and not channel.parent
    if channel.guild.unavailable or holder is None or is_orphan:
        return discord.Permissions.none()
    return channel.permissions_for(holder)


def is_visible(channel: ServerChannel) -> bool:
    """If it is not, Discord sends stand-ins for its name and for everyone's permissions in it."""
    return permissions(channel).view_channel


def is_age_restricted(channel: ServerChannel) -> bool | None:
    """A thread has its parent's limit. None is for a hidden channel, of which Discord does not say."""
    own = channel.parent if isinstance(channel, discord.Thread) else channel
    return bool(getattr(own, "nsfw", False)) if is_visible(channel) else None


def require(channel: ServerChannel, *needed: str) -> None:
    """Discord bans an address for too many refused requests, so none is made that is sure to fail."""
    if channel.guild.unavailable:
        raise OutageError("Discord does not give me that server just now.")
    allowed = permissions(channel)
    if not allowed.view_channel:
        raise DeniedError(CANNOT_VIEW)
    for permission in needed:
        if not getattr(allowed, permission):
            name = permission.replace("_", " ").title().replace(" In ", " in ")
            raise DeniedError(f"I need the {name} permission in this channel.")


def readable(guild: discord.Guild) -> list[ServerChannel]:
    """The channels and open private threads that the bot can read."""
    private = [thread for thread in guild.threads if thread.is_private()]
    return [one for one in (*guild.channels, *private) if _is_readable(one)]


def called(guild: discord.Guild, name: str) -> list[ServerChannel]:
    """What a typed name can stand for, among what the bot sees. A thread never hides a channel."""
    name = _typed(name)
    for kind in (guild.channels, guild.threads):
        if found := [one for one in kind if _typed(one.name) == name and _is_readable(one)]:
            return list(found)
    return []


@lru_cache(4_096)
def _typed(name: str) -> str:
    return plain_name(name.removeprefix("#")).casefold()


def _is_readable(channel: ServerChannel) -> bool:
    return not isinstance(channel, discord.CategoryChannel) and is_visible(channel)


async def named(client: discord.Client, guild: discord.Guild, text: str) -> ServerChannel | None:
    """The visible channel of a server that an id, a link or a name stands for."""
    text = text.strip()
    if (link := _ID_OR_LINK.fullmatch(text)) and (channel_id := snowflake(link[1])):
        try:
            found = await find(client, channel_id)
        except (GoneError, DeniedError):
            return None
        return found if found.guild.id == guild.id and _is_readable(found) else None
    matches = called(guild, text)
    if len(matches) > 1:
        raise BacktalkError("Several channels have that name: type # and pick one, or give its link.")
    return matches[0] if matches else None
