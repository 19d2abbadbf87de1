"""discord.py's objects as Backtalk's events."""

import discord

from backtalk.events import Channel, Message, User
from backtalk_adapters.markup.discord import plain_text
from backtalk_adapters.markup.names import plain_name

Place = discord.abc.GuildChannel | discord.Thread
"""A channel or thread of a server."""

TALK = (discord.MessageType.default, discord.MessageType.reply)


def key_of(channel_id: int) -> str:
    return f"discord:{channel_id}"


def channel_of(place: Place) -> Channel:
    server = str(place.guild.id)
    if isinstance(place, discord.Thread) and not place.is_private():
        name = place.parent.name if place.parent else ""
        return Channel(key=key_of(place.parent_id), name=name, server=server, thread=str(place.id))
    return Channel(key=key_of(place.id), name=place.name, server=server)


def direct_channel(channel_id: int) -> Channel:
    return Channel(key=key_of(channel_id), direct=True)


def snowflake(text: str) -> int | None:
    """Keys and ids can come from a person or an archive, and so be anything."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 and int(text) < 2**63 else None


def user_of(person: discord.abc.User) -> User:
    return User(id=str(person.id), name=plain_name(person.display_name), bot=person.bot or person.system)


def is_talk(message: discord.Message) -> bool:
    """Discord's own notices, such as a pin or a new thread's title, bear a person's name as well."""
    return message.type in TALK


def message_of(
    message: discord.Message, channel: Channel, me: discord.abc.User, *, replayed: bool = False
) -> Message:
    """What was forwarded is not in `content`, and so is never taken for the sender's words."""
    author = user_of(message.author)
    people = {person.id: person.display_name for person in message.mentions}
    return Message(
        channel=channel,
        id=str(message.id),
        author=author.model_copy(update={"bot": True}) if message.webhook_id else author,
        text=text_of(message.content, message.guild, people),
        time=message.created_at,
        edited=message.edited_at,
        mentions=tuple(map(user_of, message.mentions)),
        addressed=channel.direct or _is_meant_for(me, message),
        replayed=replayed,
    )


def text_of(content: str, guild: discord.Guild | None, people: dict[int, str]) -> str:
    if guild is None:
        return plain_text(content, user=people.get)

    def role_name(role_id: int) -> str | None:
        role = guild.get_role(role_id)
        if role is None:
            return None
        return guild.me.display_name if role == guild.self_role else role.name

    def channel_name(channel_id: int) -> str | None:
        place = guild.get_channel_or_thread(channel_id)
        return place.name if place else None

    return plain_text(content, user=people.get, role=role_name, channel=channel_name)


def _is_meant_for(me: discord.abc.User, message: discord.Message) -> bool:
    answered = (
        message.reference.resolved
        if message.type is discord.MessageType.reply and message.reference
        else None
    )
    return (
        any(person.id == me.id for person in message.mentions)
        or (isinstance(answered, discord.Message) and answered.author.id == me.id)
        # A bot's own role has its name, and people pick either from the list.
        or any(role.tags and role.tags.bot_id == me.id for role in message.role_mentions)
    )
