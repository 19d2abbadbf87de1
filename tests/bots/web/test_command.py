import os
import pty
import re
import signal
import socket
import subprocess
from contextlib import contextmanager

import aiohttp
import pytest

from tests.bots.web.dashboard import TOKEN
from tests.programs import BACKTALK


@contextmanager
def in_a_terminal(**variables):
    """The running command, and the first line that it prints."""
    ours, theirs = pty.openpty()
    command = [*BACKTALK, "web", "--port", "0"]
    process = subprocess.Popen(command, stdout=theirs, stderr=subprocess.PIPE, env=os.environ | variables)
    os.close(theirs)
    with process, os.fdopen(ours) as terminal:
        try:
            yield process, terminal.readline()
        finally:
            process.terminate()


@pytest.fixture(autouse=True)
def _running_store(backtalk_config, monkeypatch, _own_settings):
    monkeypatch.setenv("BACKTALK_DATA_DIR", str(backtalk_config.data_dir))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
async def test_a_terminal_gets_a_link_that_works_and_a_signal_stops_it_cleanly(stop):
    with in_a_terminal() as (process, line):
        link, token = re.search(r"(http://127\.0\.0\.1:\d+/)#token=(\S{32})", line).groups()
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as client:
            assert (await client.get(f"{link}api/channels")).status == 200
            process.send_signal(stop)
            assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_the_operators_token_is_never_printed():
    with in_a_terminal(BACKTALK_WEB_TOKEN=TOKEN) as (_, line):
        assert "asks for BACKTALK_WEB_TOKEN" in line
        assert TOKEN not in line


@pytest.mark.parametrize(
    ("token", "sentence"), [("", "Set BACKTALK_WEB_TOKEN"), ("hunter2", "BACKTALK_WEB_TOKEN is not valid")]
)
def test_without_a_terminal_it_needs_a_good_token(backtalk, token, sentence):
    done = backtalk("web", check=False, BACKTALK_WEB_TOKEN=token)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith(sentence)
    assert "hunter2" not in done.stderr


def test_a_port_in_use_gets_one_sentence(backtalk):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = backtalk("web", "--port", port, check=False, BACKTALK_WEB_TOKEN=TOKEN)
    assert (done.returncode, done.stderr) == (
        1,
        f"Port {port} is already in use: choose another with --port.\n",
    )
