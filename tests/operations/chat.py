"""Made-up chat for a bot process, and a look at what it has stored."""

import asyncio
from datetime import UTC, datetime
from secrets import token_hex

from backtalk.chain import timeline
from backtalk.config import Config
from backtalk.events import Channel, Deleted, Edited, Message, User
from backtalk.store import Store
from backtalk.upkeep.verify import verify

GENERAL = Channel(key="feed:general")


def message(text, by="ann", channel=GENERAL, **fields):
    defaults = {"id": token_hex(6), "author": User(id=by, name=by.title()), "time": datetime.now(UTC)}
    return Message(channel=channel, text=text, **defaults | fields)


def chatter(size, by="ann", channel=GENERAL):
    return [
        message(f"the heron {n % 7} saw a pike {n % 11} at {token_hex(4)}", by, channel) for n in range(size)
    ]


def edit(original, text):
    edited = original.model_copy(update={"text": text, "edited": datetime.now(UTC)})
    return Edited(channel=original.channel, message=edited)


def deletion(*messages):
    return Deleted(channel=messages[0].channel, ids=tuple(one.id for one in messages))


def outcome(events):
    """Message id -> text, once each event has had its effect once."""
    texts = {}
    for event in events:
        if isinstance(event, Deleted):
            for id in event.ids:
                del texts[id]
        else:
            latest = event.message if isinstance(event, Edited) else event
            texts[latest.id] = latest.text
    return texts


async def verified_texts(store, channel=GENERAL):
    """Message id -> text, of a chain that must be sound."""
    room = await store.room(channel)
    assert await verify(room) == []
    return {
        record.id: record.text for _, record in await room.chain.fetch(await timeline.everything(room.chain))
    }


def in_store(work, *arguments):
    """Run some work on the store that the environment names."""

    async def run():
        async with await Store.open(Config.load()) as store:
            return await work(store, *arguments)

    return asyncio.run(run())


def stored(channel=GENERAL):
    return in_store(verified_texts, channel)
