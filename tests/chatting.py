"""What tests of the Markov bot share: acting as a moderator, and looking at what was learned."""

import asyncio
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

from backtalk import Channel, Store
from backtalk.chain import timeline
from backtalk.testing import CHANNEL, TestBot

OTHER = Channel(key="test:random", name="random", server="home")
ABROAD = Channel(key="test:abroad", name="abroad", server="elsewhere")
THREAD = CHANNEL.model_copy(update={"thread": "t1"})
DIRECT = Channel(key="test:dm", direct=True)
REFUSED = "Only a moderator"


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


async def mod(bot, text, **fields):
    """The one answer to a moderator's command."""
    [answer] = await bot.say(text, "mod", **fields)
    return answer


async def confirmed(bot, text, **fields):
    assert "confirm within 60 seconds" in await mod(bot, text, **fields)
    return await mod(bot, "!confirm", **fields)


async def teach(bot, *texts, by="ann", channel=CHANNEL):
    """Post messages with learning on, and return them."""
    room = await bot.engine.store.room(channel)
    await room.set_learning(True)
    messages = [bot.message(text, by, channel=channel) for text in texts]
    await bot.deliver(*messages)
    return messages


async def imported(store, *messages):
    """Teach messages as `backtalk import` would, from a process of its own."""
    async with await Store.open(store.config) as other:
        room = await other.room(messages[0].channel)
        return await room.learn(messages, archive=True)


async def known(store, channel=CHANNEL):
    """The texts that a channel's chain holds, in order of arrival."""
    async with await Store.open(store.config) as other:
        other.scrubber.enabled = False  # Looking must not tidy up.
        room = await other.room(Channel(key=channel.key))
        return [record.text for _, record in await room.chain.fetch(await timeline.everything(room.chain))]


@asynccontextmanager
async def another(config, kind=TestBot):
    """A bot that shares nothing with the others but the server, as after a restart."""
    async with await Store.open(config) as store:
        bot = kind(store, ["backtalk_bots.markov"])
        running = asyncio.create_task(bot.engine.run())
        try:
            yield bot
        finally:
            running.cancel()
            with suppress(asyncio.CancelledError):
                await running
