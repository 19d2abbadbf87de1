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


@pytest.mark.parametrize(
    "name", ["json lines", "discord json", "element", "twitter", "markov-discord", "slack"]
)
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


@pytest.mark.parametrize(
    ("time", "meant"),
    [
        ("6.10.2023 0.37", "2023-10-06 00:37"),
        ("06-Okt-19 12:37", "2019-10-06 12:37"),
        ("06-Mrz-19 12:37 ", "2019-03-06 12:37"),
        ("17-déc.-19 01:05", "2019-12-17 01:05"),
        ("17-ene.-19 01:05 p. m.", "2019-01-17 13:05"),
        ("06-окт-19 12:37", "2019-10-06 12:37"),
        ("06-Eki-19 01:05 ÖS", "2019-10-06 13:05"),
        ("06-10月-19 01:05 下午", "2019-10-06 13:05"),
        ("2023. 10. 6. 오전 12:37", "2023-10-06 00:37"),
        ("2023. 10. 06. 0:37", "2023-10-06 00:37"),
        ("2023/10/6 晚上9:05", "2023-10-06 21:05"),
        ("2023年10月6日 午後1:05", "2023-10-06 13:05"),
        ("06. 10. 2023. 0:37", "2023-10-06 00:37"),
        ("6.10.2023 г. 0:37", "2023-10-06 00:37"),
        ("16/10/2023 1:05 μ.μ.", "2023-10-16 13:05"),
        ("١٦\u200f/١٠\u200f/٢٠٢٣ ١:٠٥ م", "2023-10-16 13:05"),
        ("10/16/99 12:05\u202fAM", "1999-10-16 00:05"),
    ],
)
def test_times_as_other_countries_write_them(save, time, meant):
    assert messages(save(discord_csv((time, "hi"))))[0].time == datetime.fromisoformat(meant + "Z")


@pytest.mark.parametrize(("later", "month"), [("06-sty-20", 7), ("06-sij-20", 6)], ids=["polish", "croatian"])
def test_a_later_month_settles_the_language(save, later, month):
    assert messages(save(discord_csv(("06-lip-19 01:05", "a"), (later, "b"))))[0].time.month == month


@pytest.mark.parametrize(
    "write",
    [
        discord_csv,
        lambda *rows: json_lines(*({"time": time, "text": text} for time, text in rows)),
        lambda *rows: "".join(f"[{time}] Ada: {text}\n" for time, text in rows),
        lambda *rows: "".join(f"[{time}] <ada> {text}\n" for time, text in rows),
    ],
    ids=["csv", "json lines", "whatsapp", "irc"],
)
def test_the_date_that_settles_it_may_be_far_down(save, write):
    rows = [("04/05/2023 11:30", "a" * 3000)] * 500
    assert messages(save(write(*rows, ("04/20/2023 11:30", "b"))))[0].time.month == 4


@pytest.mark.parametrize(("later", "month"), [("04/20/2023", 4), ("20/05/2023", 5)])
def test_a_later_date_settles_which_number_is_the_month(save, later, month):
    assert messages(save(discord_csv(("04/05/2023 12:00 AM", "a"), (later, "b"))))[0].time.month == month


@pytest.mark.parametrize(
    "line",
    [
        "[ada] hi at 12:00",
        "<ada> <bo> hi",
        "{waves}",
        "[[wiki]] page",
        "yes, no, maybe",
        "\x02bold\x02\0 to you",
    ],
)
def test_prose_that_starts_like_something_else(save, line):
    assert texts(save(f"{line}\n{line}\n")) == [line, line]
