import pytest

from backtalk import Channel
from backtalk.chain import timeline
from tests.adapters.xmpp.stage import empty_stage, start_learning


@pytest.fixture
async def empty(store, request):
    async with empty_stage(store, request) as stage:
        yield stage


@pytest.fixture
async def stage(empty):
    await empty.add_room()
    await start_learning(empty)
    return empty


@pytest.fixture
def stored(store):
    async def stored(address):
        room = await store.room(Channel(key=f"xmpp:{address}"))
        await room.refresh()
        return room

    return stored


@pytest.fixture
def learned(stored):
    async def learned(address):
        chain = (await stored(address)).chain
        return sorted(record.text for _, record in await chain.fetch(await timeline.everything(chain)))

    return learned
