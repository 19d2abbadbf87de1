"""Files as editors and spreadsheets save them give the same messages as clean ones."""

import gzip
import json
from datetime import UTC, datetime

import pytest

from tests.adapters.archives.samples import FORMATS, discord_csv, json_lines, messages, texts

SAID = ["naïve café", "it’s “£5” – or €6"]
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n"),
    "no last line end": lambda text: text.rstrip(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FORMATS)
def test_encodings_and_line_ends(save, name, saved):
    clean = FORMATS[name](SAID)
    assert texts(save(clean)) == SAID
    assert messages(save(SAVED[saved](clean))) == messages(save(clean))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("ascii_bytes", [0, 65_530, 500_000])
def test_the_first_accent_may_come_late_or_astride_two_reads(save, encoding, ascii_bytes):
    assert texts(save(("\n" * ascii_bytes + "the déjà vu").encode(encoding))) == ["the déjà vu"]


@pytest.mark.parametrize("name", FORMATS)
def test_files_larger_than_any_buffer(save, name):
    said = [f"{number} {'é' * (number % 3000)}." for number in range(2500)]
    assert texts(save(FORMATS[name](said))) == said


@pytest.mark.parametrize("name", ["json lines", "discord json", "element", "twitter", "markov-discord"])
def test_half_an_emoji_costs_nothing_else(save, name):
    escapes = r"a\ud83d b \ude00c \ud83d\ud83d\ude00 \\ud83d"
    assert texts(save(FORMATS[name](["HERE"]).replace("HERE", escapes))) == [r"a b c 😀 \ud83d"]


@pytest.mark.parametrize("name", ["discord json", "element"])
def test_json_that_was_minified_with_sorted_keys(save, name):
    assert texts(save(json.dumps(json.loads(FORMATS[name](SAID)), sort_keys=True))) == SAID


@pytest.mark.parametrize(
    "content",
    [
        'AuthorID;Author;Date;Content;Attachments;\n"7";"ada#1234";"25-Mar-24 11:30 AM";"a; b";"";\n',
        'sep=;\nAuthorID;Author;Date;Content\n;;;\n7;ada;25.03.2024 11:30;"a; b"\n',
        "Our chat\n\ncontent\tdate\tauthor\tAuthor ID\na; b\t3/25/2024 11:30\tada\t7\n",
        '"AuthorID", "Author", "Date", "Content"\n7, ada, 2024-03-25 11:30, "a; b"\n',
    ],
)
def test_csv_dialects(save, content):
    [message] = messages(save(content))
    assert (message.author.id, message.author.name, message.text) == ("7", "ada", "a; b")
    assert message.time == datetime(2024, 3, 25, 11, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-05 11:30",
        "2024/03/05 11:30:00 UTC",
        "5.3.2024 11:30",
        "March 5, 2024 11:30 AM",
        "Tue, 05 Mar 2024 12:30:00 +0100",
        1709638200,
        1709638200.0,
        "1709638200000",
    ],
)
def test_time_spellings(save, time):
    [message] = messages(save(json_lines({"text": "hi", "time": time})))
    assert message.time == datetime(2024, 3, 5, 11, 30, tzinfo=UTC)


@pytest.mark.parametrize(("later", "month"), [("04/20/2023", 4), ("20/05/2023", 5)])
def test_a_later_date_settles_which_number_is_the_month(save, later, month):
    assert messages(save(discord_csv(("04/05/2023 12:00 AM", "a"), (later, "b"))))[0].time.month == month


@pytest.mark.parametrize(
    "line",
    [
        "[12:00] <ada> hi",
        "<ada> <bo> hi",
        "{waves}",
        "[[wiki]] page",
        "yes, no, maybe",
        "\x02bold\x02\0 to you",
    ],
)
def test_prose_that_starts_like_something_else(save, line):
    assert texts(save(f"{line}\n{line}\n")) == [line, line]
