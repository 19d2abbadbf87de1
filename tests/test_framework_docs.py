"""The code in the framework's pages runs as printed."""

import os
import re
import socket
import subprocess
import sys
import time
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

from tests.servers import free_port

DOCS = Path(__file__).parents[1] / "docs"
PAGES = ["write-a-command.md", "write-an-adapter.md", "library.md", "architecture.md", "xmpp.md"]


def follow(page):
    """Save each block that begins with a file's name, and return the page's text blocks."""
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)
    for language, code in blocks:
        if language in ("python", "toml"):
            Path(code.splitlines()[0].removeprefix("# ")).write_text(code)
    return [code for language, code in blocks if language == "text"]


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_write_a_command(backtalk):
    [transcript] = follow("write-a-command.md")
    typed = "".join(re.findall(r"^ann> (.*\n)", transcript, re.MULTILINE))
    answers = "".join(re.findall(r"^backtalk> (.*\n)", transcript, re.MULTILINE))
    assert backtalk("chat", "--as", "ann", stdin=typed, BACKTALK_PLUGINS="quotes").stdout == answers
    assert "1 passed" in python("-m", "pytest", "test_quotes.py", "--basetemp", "temporary")


def test_library():
    [output] = follow("library.md")
    assert python("owls.py") == output


def test_write_an_adapter(tmp_path):
    follow("write-an-adapter.md")
    [(group, entries)] = tomllib.loads(Path("pyproject.toml").read_text())["project"]["entry-points"].items()
    (installed := tmp_path / "wire-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: wire\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\nwire = {entries['wire']}\n")

    port = free_port()
    command = [sys.executable, "-m", "backtalk_bots", "wire"]
    with subprocess.Popen(command, env=os.environ | {"BACKTALK_WIRE_PORT": str(port)}) as bot:
        try:
            with connect(port, bot) as line, line.makefile() as answers:
                line.sendall(b"!learn on\n")
                assert answers.readline().startswith("Learning is on")
                line.sendall(b"The quick brown fox\n!seed brown\n")
                assert answers.readline() == "The quick brown fox\n"
        finally:
            bot.terminate()
    assert bot.returncode == 0


def connect(port, bot):
    while bot.poll() is None:
        with suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port))
        time.sleep(0.02)
    pytest.fail("The bot stopped.")


@pytest.mark.parametrize("page", PAGES)
def test_the_files_that_a_page_names_exist(page):
    text = (DOCS / page).read_text()
    links = re.findall(r"\]\(([^):#]+)\)", text)
    folders = [f"../{folder}" for folder in re.findall(r"`((?:core|adapters|bots|tests)/[\w/]+)`", text)]
    assert [path for path in links + folders if not (DOCS / path).exists()] == []
