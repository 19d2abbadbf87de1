"""Shorthand for tests that work on a room directly."""

from itertools import count

from backtalk.events import Channel, Message, User

CHANNEL = Channel(key="console:main")
_ids = count()


def message(text, by="ann", **fields):
    return Message(
        **{"channel": CHANNEL, "id": f"t{next(_ids)}", "author": User(id=by), "text": text} | fields
    )


async def taught(store, *texts):
    """The room, once it has learned these texts or messages."""
    room = await store.room(CHANNEL)
    await room.learn([message(text) if isinstance(text, str) else text for text in texts], archive=True)
    return room
