"""Sending, editing and deleting the bot's messages, in a channel or through an interaction."""

from collections import OrderedDict
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any

import discord

from backtalk.adapter import Reply
from backtalk.errors import BacktalkError
from backtalk.events import Channel, Pressed, User
from backtalk_adapters.discord import buttons, channels, pacing
from backtalk_adapters.discord.exchange import Exchange
from backtalk_adapters.discord.failures import GoneError, explained
from backtalk_adapters.discord.ids import snowflake
from backtalk_adapters.discord.rendering import notified, render

LONGEST_TITLE = 100
MEBIBYTE = 2**20
LARGEST_DIRECT_FILE = 10 * MEBIBYTE


class Outbox:
    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._exchanges: OrderedDict[str, Exchange] = OrderedDict()
        """By the id of the interaction, and of each private answer to it."""

    def expect(self, exchange: Exchange) -> None:
        """Have the replies to an interaction go through it."""
        while self._exchanges and next(iter(self._exchanges.values())).interaction.is_expired():
            self._exchanges.popitem(last=False)
        self._exchanges[str(exchange.interaction.id)] = exchange

    async def send(self, reply: Reply) -> str:
        """Post a reply. If it needs several messages, the last has the files and the buttons.

        The id is that of the message with the buttons, or else of the first.
        """
        exchange = self._open(reply.to)
        private = exchange is not None and (reply.private or bool(reply.spoiler))
        post = partial(exchange.send, private=private) if exchange else partial(self._post, reply)
        if reply.files:
            _check_sizes(reply, await self._largest_file(reply, exchange))
        contents, ids = render(reply, private=private), []
        with explained():
            for number, content in enumerate(contents, 1):
                extras = _extras(reply, is_first=number == 1, is_last=number == len(contents))
                ids.append(str(await post(content, **extras)))
        id = ids[-1 if reply.choices else 0] if ids else ""
        if exchange and private and id:
            self._exchanges[id] = exchange
        return id

    async def acknowledge(self, press: Pressed, text: str) -> None:
        if self._open(press.id):
            await self.send(Reply(channel=press.channel, text=text, to=press.id, private=True))

    async def show_typing(self, channel: Channel) -> None:
        """It lasts ten seconds, or until the bot's next message."""
        with explained(), pacing.background():
            if not channel.direct:
                await self._permissions_to_post(channel)
            await self._target(channel).typing()

    async def announce(self, reply: Reply) -> None:
        target = await self._locate(reply.channel)
        channels.require(target)  # An interaction could be answered even so.
        if isinstance(target, discord.ForumChannel):
            await _start_post(target, reply)
        else:
            await self.send(reply)

    async def edit(self, message_id: str, reply: Reply) -> None:
        """A public message is edited as the bot's own, which goes on working when a token has lapsed."""
        exchange = self._open(message_id)
        contents = render(reply, private=exchange is not None)
        if len(contents) > 1:
            raise BacktalkError("That is too long for one message on Discord, so I cannot edit it in.")
        if not message_id:
            return
        content, view = "".join(contents), buttons.view(reply)
        with explained():
            if exchange:
                await exchange.interaction.followup.edit_message(int(message_id), content=content, view=view)
            else:
                await self.message(reply.channel, message_id).edit(content=content, view=view)

    async def delete(self, channel: Channel, message_id: str) -> None:
        with suppress(GoneError), explained():
            if exchange := self._open(message_id):
                await exchange.interaction.followup.delete_message(int(message_id))
                return
            message = self.message(channel, message_id)
            # Where the bot may delete anyone's message, Discord would not stop a mistake.
            moderates = (
                not channel.direct and channels.permissions(await self._locate(channel)).manage_messages
            )
            if moderates and (await message.fetch()).author != self._client.user:
                raise BacktalkError("That message is not mine.")
            await message.delete()

    async def react(self, channel: Channel, message_id: str, emoji: str) -> None:
        message = self.message(channel, message_id)
        with explained():
            if not channel.direct:
                target = await self._locate(channel)
                channels.require(target, "add_reactions", "read_message_history")
                if emoji.startswith(":"):
                    emoji = await _custom_emoji(target.guild, emoji.strip(":"))
            await message.add_reaction(emoji)

    def message(self, channel: Channel, message_id: str) -> discord.PartialMessage:
        if not (id := snowflake(message_id)):
            raise GoneError("That is not a message on Discord.")
        return self._target(channel).get_partial_message(id)

    async def _locate(self, channel: Channel) -> channels.ServerChannel:
        return await channels.locate(self._client, channel)

    def latest_interaction(self, channel: Channel, user: User) -> discord.Interaction | None:
        wanted = (channel.thread or channel.id, user.id)
        calls = (exchange.interaction for exchange in self._exchanges.values())
        own = [
            call
            for call in calls
            if (str(call.channel_id), str(call.user.id)) == wanted and not call.is_expired()
        ]
        return max(own, key=lambda call: call.id, default=None)

    def _open(self, id: str) -> Exchange | None:
        exchange = self._exchanges.get(id)
        return exchange if exchange and not exchange.interaction.is_expired() else None

    def _target(self, channel: Channel) -> discord.PartialMessageable:
        return self._client.get_partial_messageable(int(channel.thread or channel.id))

    async def _post(self, reply: Reply, content: str, **extras: Any) -> int:
        may_quote = (
            reply.channel.direct or (await self._permissions_to_post(reply.channel)).read_message_history
        )
        target = self._target(reply.channel)
        if may_quote and (asked := snowflake(reply.to)):
            extras["reference"] = discord.MessageReference(
                message_id=asked, channel_id=target.id, fail_if_not_exists=False
            )
        return (await target.send(content, **extras)).id

    async def _largest_file(self, reply: Reply, exchange: Exchange | None) -> int:
        """How many bytes a file of a reply may have. It raises if the reply may have none."""
        if exchange:
            return exchange.interaction.filesize_limit
        if reply.channel.direct:
            return LARGEST_DIRECT_FILE
        if reply.private:
            raise BacktalkError("I can no longer show that file to you alone. Please ask again.")
        await self._permissions_to_post(reply.channel)  # Without these, Attach Files reads as denied.
        channels.require(target := await self._locate(reply.channel), "attach_files")
        return target.guild.filesize_limit

    async def _permissions_to_post(self, channel: Channel) -> discord.Permissions:
        target = await self._locate(channel)
        if not isinstance(target, discord.abc.Messageable):
            raise BacktalkError("In a forum I can speak only inside a post.")
        channels.require(
            target, "send_messages_in_threads" if isinstance(target, discord.Thread) else "send_messages"
        )
        return channels.permissions(target)


async def _start_post(forum: discord.ForumChannel, reply: Reply) -> None:
    """A forum holds no messages, so the reply gets a post, with its first sentence as the title."""
    channels.require(forum, "send_messages")
    title = f"{forum.guild.me.display_name}: {reply.text.partition('. ')[0]}"[:LONGEST_TITLE]
    tags = sorted(forum.available_tags, key=lambda tag: tag.moderated)[:1] if forum.flags.require_tag else []
    content = render(reply, private=False)[0]
    with explained():
        await forum.create_thread(name=title, content=content, applied_tags=tags, suppress_embeds=True)


async def _custom_emoji(guild: discord.Guild, name: str) -> str:
    if emoji := discord.utils.get(await guild.fetch_emojis(), name=name):
        return f"{emoji.name}:{emoji.id}"
    raise BacktalkError("This server has no emoji of that name.")


def _check_sizes(reply: Reply, largest: int) -> None:
    if any(len(file.data) > largest for file in reply.files):
        raise BacktalkError(f"That file is too large: Discord takes up to {largest / MEBIBYTE:g} MB here.")


def _extras(reply: Reply, *, is_first: bool, is_last: bool) -> dict[str, Any]:
    """What goes with the content of one of a reply's messages."""
    extras: dict[str, Any] = {"suppress_embeds": True}
    if is_first and (person := notified(reply)):
        extras["allowed_mentions"] = discord.AllowedMentions(
            users=[discord.Object(person)], everyone=False, roles=False, replied_user=False
        )
    if is_last and reply.choices:
        extras["view"] = buttons.view(reply)
    if is_last and reply.files:
        extras["files"] = [discord.File(BytesIO(file.data), file.name) for file in reply.files]
    return extras
