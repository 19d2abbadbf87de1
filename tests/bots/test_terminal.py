"""The command line with a person at a terminal, and with streams and files that let it down."""

import os
import pty
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from backtalk import BacktalkError, Channel
from backtalk_bots.cli.say import Wanted
from backtalk_bots.cli.say import _say as say
from tests.chatting import teach
from tests.programs import BACKTALK


def at_terminal(*arguments, typed=""):
    """What a command says on its error stream, when its input and output are a terminal."""
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, typed.encode())
        done = subprocess.run(
            [*BACKTALK, *arguments], stdin=terminal, stdout=terminal, stderr=subprocess.PIPE
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    return done.stderr.decode()


@pytest.fixture
def taught(backtalk):
    backtalk("import", "-", stdin="we bake rye bread\n")
    return backtalk


def test_forget_goes_ahead_only_on_a_yes(taught):
    assert at_terminal("forget", "--channel", "main", typed="\n").endswith("[y/N] Nothing was erased.\n")
    assert taught("say").stdout == "we bake rye bread\n"
    assert at_terminal("forget", "--channel", "main", typed="Yes\n").startswith(
        "Erase 1 message from console:main"
    )
    assert "Nothing has been learned" in taught("say", check=False).stderr


def test_a_backup_is_neither_shown_nor_typed():
    assert "name a file, or redirect the output" in at_terminal("backup", "-")
    assert "or redirect the input" in at_terminal("restore", "-")


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (["backup", "nowhere/file"], "There is no folder nowhere."),
        (["backup", "folder"], "folder exists and is not a backup, so choose another name."),
    ],
)
def test_a_backup_needs_a_place(backtalk, arguments, sentence):
    Path("folder").mkdir()
    assert backtalk(*arguments, check=False).stderr == f"{sentence}\n"


def test_an_env_file_in_another_encoding_is_named(backtalk):
    Path(".env").write_text("BACKTALK_CONTACT=Zoë", encoding="utf-16")
    assert "is not saved as UTF-8" in backtalk("stats", check=False).stderr


def test_a_reader_that_stops_early_gets_no_complaint(taught):
    command = [*BACKTALK, "say", "--raw", "-n", "10000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as saying:
        assert saying.stdout.readline() == b"we bake rye bread\n"
        saying.stdout.close()
        assert saying.stderr.read() == b""


def test_closed_input_is_empty_input(taught):
    done = subprocess.run([*BACKTALK, "say"], capture_output=True, preexec_fn=lambda: os.close(0))
    assert (done.stdout, done.stderr) == (b"we bake rye bread\n", b"")


def test_a_raw_walk_from_an_unknown_word_says_so(taught):
    assert (
        taught("say", "--raw", "--seed", "zzz", check=False).stderr == "I don't know the word “zzz” here.\n"
    )


async def test_the_operator_imitates_by_id_and_only_as_the_moderators_allow(bot, store, capsys):
    main = Channel(key="console:main")
    await teach(bot, "we bake rye bread", channel=main)
    await teach(bot, "owls hunt late", by="bob", channel=main)
    room = await store.room(main)
    await room.set("mimic", "all")
    await say(store, "main", Wanted("", "bob", None, 1, False, False, None))
    assert capsys.readouterr().out == "owls hunt late\n"
    await room.set("mimic", "self")
    with pytest.raises(BacktalkError, match="have set mimic to self"):
        await say(store, "main", Wanted("", "bob", None, 1, False, False, None))


def test_an_import_shows_its_progress():
    Path("chat.txt").write_text("".join(f"we bake loaf number {n}\n" for n in range(5_000)))
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*BACKTALK, "import", "chat.txt"],
        stdout=terminal,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
    ) as importing:
        os.close(terminal)
        shown = b""
        with os.fdopen(screen, "rb", buffering=0) as reader, suppress(OSError):  # Linux raises at the end.
            while more := reader.read(4096):
                shown += more
    assert importing.returncode == 0
    assert b"%" in shown
    assert b"5,000" in shown


def test_a_missing_backup_is_named(backtalk):
    assert backtalk("restore", "nothing", check=False).stderr == "nothing: No such file or directory.\n"


def test_the_doctor_says_that_plugins_load(backtalk):
    assert "They load. The bot has" in backtalk("doctor", BACKTALK_PLUGINS="backtalk_bots.markov").stdout


def test_a_named_pipe_is_imported(backtalk):
    os.mkfifo("pipe")
    with subprocess.Popen(["sh", "-c", "echo owls hunt late > pipe"]) as writer:
        try:
            backtalk("import", "pipe")
        finally:
            writer.kill()
    assert backtalk("say").stdout == "owls hunt late\n"


def test_the_console_finds_only_its_own_channels(backtalk):
    backtalk("import", "-", "--channel", "books", stdin="owls hunt late\n")
    typed = "!set source discord:1\n!set source #books\n!confirm\n!say\n"
    said = backtalk("chat", stdin=typed).stdout.splitlines()
    assert "Say !confirm" not in said[0]
    assert said[-1].endswith("owls hunt late")
