"""Sending and editing the bot's messages, in a channel or through an interaction."""

from collections import OrderedDict
from functools import partial
from typing import Any

import discord

from backtalk.adapter import Reply
from backtalk.events import Channel
from backtalk_adapters.discord import places
from backtalk_adapters.discord.exchange import Exchange
from backtalk_adapters.discord.failures import DeniedError, explained
from backtalk_adapters.discord.interactions import CONFIRM
from backtalk_adapters.discord.rendering import render
from backtalk_adapters.discord.translation import snowflake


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
        """Return the id of the first message, if the reply needs several."""
        exchange = self._open(reply.to)
        private = exchange is not None and (reply.private or bool(reply.spoiler))
        post = partial(exchange.send, private=private) if exchange else partial(self._post, reply)
        contents, ids = render(reply, private=private), []
        with explained():
            for number, content in enumerate(contents, 1):
                button = {"view": _button(reply.to)} if reply.confirm and number == len(contents) else {}
                ids.append(str(await post(content, suppress_embeds=True, **button)))
        if exchange and private and ids:
            self._exchanges[ids[0]] = exchange
        return ids[0] if ids else ""

    async def edit(self, message_id: str, reply: Reply) -> None:
        """A public message is edited as the bot's own, which goes on working when a token has lapsed."""
        exchange = self._open(message_id)
        contents = render(reply, private=exchange is not None)
        if not (contents and message_id):
            return
        with explained():
            if exchange:
                await exchange.interaction.followup.edit_message(int(message_id), content=contents[0])
            else:
                message = self._target(reply.channel).get_partial_message(int(message_id))
                await message.edit(content=contents[0])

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

    async def _permissions_to_post(self, channel: Channel) -> discord.Permissions:
        """Discord bans an address for too many refused requests, so none is made that is sure to fail."""
        place = await places.locate(self._client, channel)
        allowed = places.permissions(place)
        if isinstance(place, discord.Thread):
            if not allowed.send_messages_in_threads:
                raise DeniedError("I need the Send Messages in Threads permission in this channel.")
        elif not (allowed.send_messages and isinstance(place, discord.abc.Messageable)):
            raise DeniedError("I need the Send Messages permission in this channel.")
        return allowed


def _button(question: str) -> discord.ui.View:
    view = discord.ui.View()
    view.add_item(
        discord.ui.Button(label="Confirm", style=discord.ButtonStyle.danger, custom_id=CONFIRM + question)
    )
    view.stop()  # The click arrives as any interaction does, so discord.py need not keep the view.
    return view
