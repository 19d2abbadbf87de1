"""`backtalk import` as a process."""

import json
import signal
import subprocess
import sys

from tests.adapters.archives.samples import json_lines


def test_export_then_import_gives_the_same_messages(backtalk):
    full = {"id": 1, "author": 7, "name": "Ada", "time": "2024-03-25T11:30:00.250Z", "thread": "t"}
    full |= {"edited": "2024-03-25T11:31:00Z", "edit_ids": ["$e"], "text": "Owls,  they say\nhunt late 🦉"}
    backtalk("import", "-", stdin=json_lines(full, {"text": "ha"}, {"text": "ha"}))
    exported = backtalk("export").stdout
    first, *others = map(json.loads, exported.splitlines())
    assert (first.keys(), first["text"], len(others)) == (full.keys(), full["text"], 2)
    backtalk("import", "-", "--channel", "copy", stdin=exported)
    assert backtalk("export", "--channel", "copy").stdout == exported


def test_what_cleaning_has_changed_survives_export_and_import(backtalk):
    texts = ["(https://x/y) > text", "今天天气很好。" * 571, "(ada@example.org) # big\n\n>_< ouch"]
    backtalk("import", "-", stdin=json_lines(*({"text": text} for text in texts)))
    exported = backtalk("export").stdout
    first, long, last = (json.loads(line)["text"] for line in exported.splitlines())
    assert (first, last) == ("text", "big\n>_< ouch")
    assert len(long) > 4_000
    backtalk("import", "-", "--channel", "copy", stdin=exported)
    assert backtalk("export", "--channel", "copy").stdout == exported


def test_a_broken_line_is_one_sentence_and_a_failure(backtalk):
    done = backtalk("import", "-", stdin='{"text": "fine"}\n{"text": \n', check=False)
    assert done.returncode == 1
    assert done.stdout.startswith("Learned 1 message into console:main, in the embedded store")
    assert done.stderr == "Line 2 of standard input is not valid JSON.\n"


def test_ctrl_c_ends_a_silent_feed_with_a_summary(backtalk):
    command = [sys.executable, "-m", "backtalk_bots", "import", "-"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        process.stdin.write("we bake rye bread\n")
        process.stdin.flush()
        while "rye" not in backtalk("export", check=False).stdout:
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        process.wait()
        assert process.stdout.read().startswith("Learned 1 message")
        assert "Traceback" not in process.stderr.read()
