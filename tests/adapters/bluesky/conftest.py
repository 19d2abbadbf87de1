from contextlib import asynccontextmanager

import pytest

from backtalk import Channel, Engine
from backtalk.chain import timeline
from backtalk.testing import running
from backtalk_adapters.bluesky import BlueskyAdapter, jetstream
from tests.adapters.bluesky.network import NEW, OLD, LocalBluesky, iso
from tests.waiting import until


@pytest.fixture(autouse=True)
async def network(_own_settings, monkeypatch, request):
    """Every test here has all its addresses set to it."""
    async with LocalBluesky() as network:
        network.endpoint = getattr(request, "param", OLD)
        for name, value in network.variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(jetstream, "BATCH_SECONDS", 0.05)
        yield network


def pytest_generate_tests(metafunc):
    if "on_both_endpoints" in metafunc.function.__name__:
        metafunc.parametrize("network", [OLD, NEW], ids=["old", "new"], indirect=True)


class Reader:
    """The adapter and the Markov bot, on a real store."""

    def __init__(self, store, network):
        self.store = store
        self.network = network

    @asynccontextmanager
    async def running(self, language=None, people=()):
        self.engine = Engine(BlueskyAdapter(language, people), self.store, ["backtalk_bots.markov"])
        async with running(self.engine) as task:
            await until(lambda: self.engine.adapter.connected or task.done())
            yield

    async def room(self, name="en"):
        return await self.store.room(Channel(key=f"bluesky:{name}"))

    async def records(self, name="en"):
        chain = (await self.room(name)).chain
        return [record for _, record in await chain.fetch(await timeline.everything(chain))]

    async def texts(self, name="en"):
        """What a channel holds, once the network's last event has been dealt with."""

        async def has_caught_up():
            cursor = (await self.engine.notes.get(f"bluesky:{name}", {})).get("cursor")
            return cursor and cursor.rstrip("Z0.") == iso(self.network.now).rstrip("Z0.")

        await until(has_caught_up)
        return sorted(record.text for record in await self.records(name))


@pytest.fixture
def reader(store, network):
    return Reader(store, network)
