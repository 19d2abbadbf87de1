"""What the dashboard's tests share: a running server, and channels to show."""

from contextlib import asynccontextmanager
from itertools import count

from backtalk.chain.record import Record, wording_of
from backtalk.chain.writing import Addition
from backtalk.events import Channel, Message, User
from backtalk.store import Store
from backtalk_bots.web.access import Access
from backtalk_bots.web.server import serving

TOKEN = "a-token-for-the-tests"
ACCESS = Access("127.0.0.1", TOKEN)
AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}
GENERAL = Channel(key="discord:1", name="general")
PHONE = {"width": 375, "height": 640}

_ids = count()


async def teach(store, *texts, by="ann", name=None, channel=GENERAL):
    room = await store.room(channel)
    author = User(id=by, name=name or by.title())
    messages = [Message(channel=channel, id=str(next(_ids)), author=author, text=text) for text in texts]
    await room.learn(messages, archive=True)
    return room


async def plant(store, text, wording=None):
    """Store a text uncleaned, or in other words, as an earlier release may have."""
    room = await teach(store)
    await room.entry.create()
    record = Record.of(
        Message(channel=GENERAL, id=str(next(_ids)), text=text), wording or wording_of(text), 0
    )
    assert record.text == text
    await room.chain.write(Addition([record], room.entry.rules.revision, room.capacity))
    return room


async def rounds(page, question, times=2):
    """Wait until the page has had some more answers to a question."""
    for _ in range(times):
        await page.wait_for_event("response", lambda response: f"/api/{question}?" in response.url)


@asynccontextmanager
async def dashboard(config):
    """The address of a dashboard with a connection of its own, as it has beside a bot."""
    async with await Store.open(config, terminal=True) as own, serving(own, ACCESS, 0) as port:
        own.rng.seed(0)
        yield f"http://127.0.0.1:{port}"
