import pytest

from tests.adapters.matrix.encrypting import EncryptingClient
from tests.adapters.matrix.proxy import running_proxy
from tests.adapters.matrix.stage import running_bot
from tests.servers import free_port


@pytest.fixture(autouse=True)
def local_discovery(monkeypatch):
    """No test looks for a homeserver anywhere but on loopback."""
    monkeypatch.setattr("backtalk_adapters.matrix.discovery.ORIGIN", f"http://127.0.0.1:{free_port()}")


@pytest.fixture
async def stage(store, request):
    """A running bot that is in no room yet."""
    async with running_bot(store, request) as running:
        yield running


@pytest.fixture
async def chat(stage, synapse):
    """A running bot that is learning in a room with mod, ann and bob."""
    await stage.enter(synapse.ann, synapse.bob)
    await stage.ask("mod", "!learn on")
    return stage


@pytest.fixture
async def proxy(stage, synapse, monkeypatch):
    """The bot reaches its homeserver through this."""
    async with running_proxy(synapse.url) as proxy:
        await stage.stop()
        stage.account.call("POST", "logout/all", {})  # At another address, it makes another device.
        stage.account = stage.account.log_in()
        monkeypatch.setenv("BACKTALK_MATRIX_HOMESERVER", proxy.url)
        await stage.start()
        yield proxy
        await stage.stop()


@pytest.fixture
async def encrypting(tmp_path):
    """Turns a login into a client that encrypts."""
    clients = []

    async def make(person):
        clients.append(EncryptingClient(person, tmp_path))
        await clients[-1].sync()
        return clients[-1]

    yield make
    for client in clients:
        await client.nio.close()
