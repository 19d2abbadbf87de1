"""discord.py's objects as Backtalk's events."""

import re

import discord

from backtalk.events import Attachment, Channel, Message, User
from backtalk_adapters.discord import channels
from backtalk_adapters.discord.channels import ServerChannel
from backtalk_adapters.discord.ids import key_of, link
from backtalk_adapters.markup.discord import plain_text
from backtalk_adapters.markup.names import plain_name

TALK = (discord.MessageType.default, discord.MessageType.reply)
MOST_EXACT_MENTIONS = 3
"""Each costs a search of the server's channels, and a command needs few."""

_CHANNEL_MENTION = re.compile(r"<#([0-9]{1,20})>")


def channel_of(channel: ServerChannel) -> Channel:
    """A public thread belongs to its parent. A hidden channel's name and age limit are not known."""
    thread = channel if isinstance(channel, discord.Thread) and not channel.is_private() else None
    return Channel(
        key=key_of(thread.parent_id if thread else channel.id),
        name=_name(thread.parent if thread else channel),
        server=str(channel.guild.id),
        thread=str(thread.id) if thread else "",
        age_restricted=channels.is_age_restricted(channel),
    )


def place_of(interaction: discord.Interaction) -> Channel:
    channel = interaction.channel
    assert channel
    return channel_of(channel) if isinstance(channel, ServerChannel) else direct_channel(channel.id)


def _name(channel: ServerChannel | None) -> str:
    return channel.name if channel and channels.is_visible(channel) else ""


def direct_channel(channel_id: int) -> Channel:
    return Channel(key=key_of(channel_id), direct=True)


def user_of(person: discord.abc.User) -> User:
    return User(id=str(person.id), name=plain_name(person.display_name), bot=person.bot or person.system)


def is_talk(message: discord.Message) -> bool:
    """Discord's own notices, such as a pin or a new thread's title, bear a person's name as well."""
    return message.type in TALK


def replied_id(message: discord.Message) -> int | None:
    """A forwarded or pinned message is referred to in the same way."""
    is_reply = message.type is discord.MessageType.reply
    return message.reference.message_id if is_reply and message.reference else None


def emoji_of(emoji: discord.PartialEmoji) -> str:
    return f":{emoji.name}:" if emoji.id else emoji.name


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
        attachments=tuple(
            Attachment(name=one.filename, type=(one.content_type or "").partition(";")[0], size=one.size)
            for one in message.attachments
        ),
        addressed=channel.direct or _is_meant_for(me, message),
        reply_to=str(replied_id(message) or ""),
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

    def channel_name(channel_id: int) -> str:
        return _name(guild.get_channel_or_thread(channel_id))

    return plain_text(_link_namesakes(content, guild), user=people.get, role=role_name, channel=channel_name)


def _link_namesakes(content: str, guild: discord.Guild) -> str:
    """A mention becomes a name. Where that could mean another channel, its link keeps it exact."""

    def spell(mention: re.Match[str]) -> str:
        meant = guild.get_channel_or_thread(int(mention[1]))
        is_shared = any(one != meant for one in channels.called(guild, _name(meant) or "somewhere"))
        return f"<{link(guild.id, mention[1])}>" if is_shared else mention[0]

    return _CHANNEL_MENTION.sub(spell, content, MOST_EXACT_MENTIONS)


def _is_meant_for(me: discord.abc.User, message: discord.Message) -> bool:
    answered = message.reference.resolved if message.reference and replied_id(message) else None
    return (
        any(person.id == me.id for person in message.mentions)
        or (isinstance(answered, discord.Message) and answered.author.id == me.id)
        # A bot's own role has its name, and people pick either from the list.
        or any(role.tags and role.tags.bot_id == me.id for role in message.role_mentions)
    )
