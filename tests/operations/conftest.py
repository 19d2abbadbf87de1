import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.operations.processes import BotProcess
from tests.programs import install_entry_point
from tests.servers import RedisServer

ROOT = Path(__file__).parents[2]


@pytest.fixture
def feed_installed(tmp_path, monkeypatch):
    """Registers the adapter in feed.py by an entry point, as another package would."""
    install_entry_point(tmp_path / "site", "backtalk.adapters", "feed", "tests.operations.feed:FeedAdapter")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'site'}:{ROOT}")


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


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    """Runs `compose config` in a project whose .env is the example with some values filled in."""
    for program in (["docker-compose"], ["docker", "compose"]):
        if (
            shutil.which(program[0])
            and not subprocess.run([*program, "version"], capture_output=True).returncode
        ):
            break
    else:
        pytest.skip("Docker Compose is not installed")
    project = tmp_path_factory.mktemp("compose")
    shutil.copy(ROOT / "compose.yaml", project)
    environment = {
        name: value for name, value in os.environ.items() if not re.match("BACKTALK_|COMPOSE_", name)
    }

    def config(*services, **values):
        lines = [
            (ROOT / ".env.example").read_text(),
            *(f"{name}='{value}'" for name, value in values.items()),
        ]
        (project / ".env").write_text("\n".join(lines))
        profiles = [] if services else ["--profile", "*"]
        command = [*program, *profiles, "config", "--format", "json", *services]
        result = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")
        return json.loads(result.stdout.replace("$$", "$"))

    return config
