from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.operations.processes import BotProcess
from tests.servers import RedisServer

ROOT = Path(__file__).parents[2]


@pytest.fixture
def feed_installed(tmp_path, monkeypatch):
    """Registers the adapter in feed.py by an entry point, as another package would."""
    package = tmp_path / "site" / "feed-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: feed\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[backtalk.adapters]\nfeed = tests.operations.feed:FeedAdapter\n"
    )
    monkeypatch.setenv("PYTHONPATH", f"{package.parent}:{ROOT}")


@pytest.fixture
def start_bot(feed_installed):
    with ExitStack() as stack:
        yield lambda **variables: stack.enter_context(BotProcess(**variables))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A server that this test's processes use. It loses nothing that it has acknowledged."""
    with RedisServer(tmp_path / "server", "--appendfsync", "always") as running:
        monkeypatch.setenv("BACKTALK_REDIS_URL", running.url)
        yield running
