"""`backtalk chat` as a process, on a pipe and on a terminal."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path
from select import select

import pytest
from prompt_toolkit.document import Document

from backtalk_adapters.console.terminal import CommandCompleter
from backtalk_bots.cli.chat import sample_chat
from tests.programs import BACKTALK

CHAT = [*BACKTALK, "chat"]
UP, CTRL_C = b"\x1b[A", b"\x03"


def exported(backtalk):
    return [json.loads(line)["text"] for line in backtalk("export").stdout.splitlines()]


def test_every_line_is_dealt_with_in_order_even_behind_a_slow_plugin(backtalk):
    Path("slow.py").write_text(
        "import asyncio, backtalk\n@backtalk.command\n"
        "async def slow(ctx): return await asyncio.sleep(0.4, 'at last')"
    )
    typed = "!slow\n" + "".join(f"word{n} here\n!seed word{n}\n" for n in range(20))
    typed += "!forget\n!confirm\n" + "".join(f"plain line {n}\n" for n in range(2_500)) + "no newline"
    answers = backtalk("chat", stdin=typed, BACKTALK_PLUGINS="slow").stdout.splitlines()
    assert answers[:21] == ["at last", *(f"word{n} here" for n in range(20))]
    assert answers[22:] == ["Erased 20 messages."]
    assert exported(backtalk) == [*(f"plain line {n}" for n in range(2_500)), "no newline"]


def test_odd_bytes_and_long_lines_are_harmless(backtalk):
    lines = [b"\xef\xbb\xbf!say", b"caf\xe9 open", b"\x1b[2Jred\x00 alert\x07\xc2\x9b", b"", b"x" * 65_536]
    lines += [b"y" * 100_000 + b" tail", b"!seed " + b"z" * 65_536, b"!seed alert", b"!seed open", b""]
    done = subprocess.run(CHAT, input=b"\r\n".join(lines), capture_output=True, check=True)
    empty, too_long, alert, cafe = done.stdout.decode().splitlines()
    assert "not learned anything" in empty
    assert "too long" in too_long
    assert alert.split() == ["red", "alert"]
    assert cafe == "caf\ufffd open"
    assert (done.stderr, len(exported(backtalk))) == (b"", 2)


def test_any_typed_name_is_a_user(backtalk):
    backtalk("chat", "--as", "Mary Ann", stdin="tea for two\n")
    answers = backtalk("chat", stdin="!mimic mary ann\n!ignore zed\n").stdout.splitlines()
    assert answers == ["Imitating Mary Ann: tea for two", "Ignoring zed here."]


@pytest.mark.parametrize("options", [["--as", " "], ["--channel", ""], ["--demo", "--channel", "main"]])
def test_bad_options_get_one_sentence(backtalk, options):
    done = backtalk("chat", *options, check=False)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)


def test_the_demo_remixes_in_its_own_channel_and_survives_a_wipe(backtalk):
    sample = {message.text for message in sample_chat()}
    said = backtalk("chat", "--demo", stdin="!say\n" * 20 + "!forget\n!confirm\nmy own line\n").stdout
    assert len(set(said.splitlines()[:20]) - sample) >= 18
    assert f"{len(sample_chat()) + 1} messages" in backtalk("chat", "--demo", stdin="!stats\n").stdout
    assert "not learned anything" in backtalk("chat", stdin="!say\n").stdout


def test_a_closed_output_or_a_signal_ends_it_quietly():
    for end in (lambda chat: chat.stdout.close(), lambda chat: chat.send_signal(signal.SIGINT)):
        with subprocess.Popen(CHAT, stdin=-1, stdout=-1, stderr=-1, bufsize=0) as chat:
            chat.stdin.write(b"!say\n")
            assert chat.stdout.readline()
            end(chat)
            if chat.stdout.closed:
                chat.stdin.write(b"!say\n")
            assert chat.stderr.read() == b""


def test_a_terminal_has_colour_and_history_that_stays_off_disk(tmp_path):
    screen, terminal = pty.openpty()
    environment = os.environ | {"HOME": str(tmp_path), "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    environment.pop("NO_COLOR", None)

    def type_(keys, until):
        os.write(screen, keys)
        shown = b""
        while until not in shown or b"you>" not in shown.rpartition(until)[2]:
            shown += os.read(screen, 4096)
        return shown

    with subprocess.Popen(CHAT, stdin=terminal, stdout=terminal, env=environment) as chat:
        os.close(terminal)
        try:
            type_(b"", until=b"Ctrl-D")
            assert b"\x1b[0;32mmarmalade sky" in type_(b"marmalade sky\r!say\r", until=b"backtalk>")
            type_(b"!forget me\r", until=b"Erased 1 message")
            recalled = b""
            while b"marmalade" not in recalled:
                os.write(screen, UP)
                if select([screen], [], [], 0.1)[0]:
                    recalled += os.read(screen, 4096)
            os.write(screen, CTRL_C)
            assert chat.wait(30) == 0
        finally:
            chat.terminate()
            os.close(screen)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"marmalade" in path.read_bytes()]


async def test_tab_completes_commands_after_any_prefix(bot):
    def completed(typed):
        completions = CommandCompleter(bot.engine.commands).get_completions(Document(typed), None)
        return [typed[: len(typed) + one.start_position] + one.text for one in completions]

    assert completed("!Opt") == ["!optout", "!optin"]
    assert completed("??forget m") == ["??forget me"]
    assert completed("opt") == []
