"""The code in the framework's pages runs as printed, and every page's links lead somewhere."""

import os
import re
import socket
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

from tests.programs import BACKTALK, install_entry_point
from tests.servers import free_port, wait_for

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])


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
    assert "2 passed" in python("-m", "pytest", "test_quotes.py", "--basetemp", "temporary")


def test_library():
    [output] = follow("library.md")
    assert python("owls.py") == output


def test_write_an_adapter(tmp_path):
    follow("write-an-adapter.md")
    [(group, entries)] = tomllib.loads(Path("pyproject.toml").read_text())["project"]["entry-points"].items()
    install_entry_point(tmp_path, group, "wire", entries["wire"])

    port = free_port()
    command = [*BACKTALK, "wire"]
    with subprocess.Popen(command, env=os.environ | {"BACKTALK_WIRE_PORT": str(port)}) as bot:
        try:
            with wait_for(lambda: connect(port, bot)) as line, line.makefile() as answers:
                line.sendall(b"!learn on\n")
                assert answers.readline().startswith("Learning is on")
                line.sendall(b"The quick brown fox\n!seed brown\n")
                assert answers.readline() == "The quick brown fox\n"
        finally:
            bot.terminate()
    assert bot.returncode == 0


def connect(port, bot):
    assert bot.poll() is None, "The bot stopped."
    with suppress(ConnectionRefusedError):
        return socket.create_connection(("127.0.0.1", port))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_a_page_names_exist(page):
    text = page.read_text()
    links = [page.parent / link for link in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", text)]
    named = [ROOT / path for path in re.findall(r"`((?:core|adapters|bots|tests)/[\w/.]+)`", text)]
    assert [path for path in links + named if not path.exists()] == []
