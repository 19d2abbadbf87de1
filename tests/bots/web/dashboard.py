"""What the dashboard's tests share: a running server, and channels to show."""

from contextlib import asynccontextmanager
from itertools import count

from backtalk.events import Channel, Message, User
from backtalk.store import Store
from backtalk_bots.web.access import Access
from backtalk_bots.web.server import serving

TOKEN = "a-token-for-the-tests"
ACCESS = Access("127.0.0.1", TOKEN)
GENERAL = Channel(key="discord:1", name="general")

_ids = count()


async def teach(store, *texts, by="ann", name=None, channel=GENERAL):
    room = await store.room(channel)
    author = User(id=by, name=name or by.title())
    messages = [Message(channel=channel, id=str(next(_ids)), author=author, text=text) for text in texts]
    await room.learn(messages, archive=True)
    return room


@asynccontextmanager
async def dashboard(config):
    """The address of a dashboard with a connection of its own, as it has beside a bot."""
    async with await Store.open(config, terminal=True) as own, serving(own, ACCESS, 0) as port:
        own.rng.seed(0)
        yield f"http://127.0.0.1:{port}"
