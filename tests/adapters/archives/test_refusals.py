"""Broken, unknown and oversized input gets one sentence that names the cause."""

import gzip
import tracemalloc

import pytest

from backtalk.errors import BacktalkError
from tests.adapters.archives import samples
from tests.adapters.archives.samples import FORMATS, discord_csv, items, messages

GOOD = '{"text": "fine"}\n'
CSV = discord_csv(("2024-03-25", "two\nlines"))
CASES = [
    (GOOD + '\n{"text": "secret', "Line 3 .* is not valid JSON"),
    ('{"text": "secret"\n' + GOOD, "Line 1 .* is not valid JSON"),
    ("secret\n" + GOOD * 2, "Line 1 .* is not valid JSON"),
    ("{'text': 'secret'}\n", "Line 1 .* is not valid JSON"),
    (GOOD + '{"body": "secret"}', 'Line 2 .* has no "text"'),
    (GOOD + '["secret"]', "Line 2 .* is not a JSON object"),
    (GOOD + '{"text": ["secret"]}', 'Line 2 .* wrong kind of "text"'),
    ('{"text": "a", "time": "9999-12-31T23:59:59-10:00"}', "Line 1 .* outside the years"),
    ('{"text": "a", "edited": "0001-01-01T00:00:00+01:00"}', "Line 1 .* outside the years"),
    (samples.twitter_js(samples.tweet(1, "a", created_at="31 Dec 9999 23:59 -1000")), 'kind of "created_at"'),
    (GOOD + '{"text": "a", "time": "soon"}', "Line 2 .* unreadable time 'soon'"),
    ('{"text": "a", "time": "11:30"}', "unreadable time"),
    ('{"text": "a", "time": "5 March 2024 11:30 CST"}', "unreadable time"),
    ('{"text": "a", "time": 1e400}', "Line 1 "),
    (GOOD + '{"text": "' + "a" * 1_000_000 + '"}', "Line 2 .* limit of 1,000,000"),
    ("fine\n" + "a" * 16_000_001, "Line 2 .* limit of 16,000,000"),
    (("é\n" * 40_000).encode() + b"caf\xe9 au lait\n", "Line 40001 .* not valid UTF-8"),
    (("чайник поёт\n" * 300).encode() + b"\xff\n", "Line 301 .* not valid UTF-8"),
    (("é\n" * 300).encode() + b"\xe9", "Line 301 .* not valid UTF-8"),
    (b"fine\ncaf\xe9\n" + "чайник поёт\n".encode() * 300, "Line 2 .* not valid UTF-8"),
    ("fine\n".encode("utf-8-sig") + b"caf\xe9\n" * 9, "Line 2 .* not valid UTF-8;"),
    ("fine\n".encode("utf-16") + b"\0\xd8a\0", "Line 2 .* not valid UTF-16"),
    ('[\n{"message": "a"},\n{"massage": "secret"}]', 'Line 3 .* has no "message"'),
    ('[\n{"message": "a"}\n{"message": "secret"}]', "Line 3 .* not valid JSON"),
    ('[{"message": "a"}]\n[{"message": "secret"}]', "Line 2 .* not valid JSON"),
    ('[{"message": "a"},' + "\n" * 3_000_000 + "oops]", "Line 3000001 .* not valid JSON"),
    ('[{"message": "' + "a" * 3_000_000 + '"}]', "Line 1 .* limit of 1,000,000"),
    ('[{"message": "a"}, ' + "[" * 100_000 + "oops", "not valid JSON"),
    ('[{"text": "secret"}]', "is JSON, but not"),
    ("[1, 2, 3]", "is JSON, but not"),
    (samples.element_json(samples.matrix_event(1, "secret", room_id=None)), "names no room"),
    ("2024-03-25 11:30:00\tada\tfine\n2024-13-45 11:30:00\tada\tsecret\n", "Line 2 "),
    ('{\n "name": "x", "messages": [{"text": "secret"}]}', "is JSON, but not"),
    ('{\n "name": "secret"\n}', "is JSON, but not"),
    ('{"messages": [{"timestampEdited": null}], "guild": {}}', '"channel" before its "messages"'),
    ('{"chats": {"list": [{"messages": [], "type": "public_channel"}]}}', 'a chat has no "id"'),
    (samples.discord_json(id="../x"), "like a Discord export"),
    (samples.twitter_js(samples.tweet(1, "secret"), kind="deleted_tweets"), "only tweets.js"),
    (samples.twitter_js(samples.tweet(1, "a", created_at="1 Mar " + "9" * 20 + " 11:30")), '"created_at"'),
    (samples.twitter_js(kind="direct_messages"), "only tweets.js"),
    (CSV + '"7","ada","2024-03-25","secret\n', "Line 4 .* quotation mark"),
    (CSV + "7,ada\n", "Line 4 .* 2 columns, not 6"),
    (CSV + "7E+17,ada,2024-03-25,secret,,\n", "Line 4 .* spreadsheet has rounded"),
    (CSV + '7,ada,2024-03-25,"' + "a\n" * 600_000, "Line 4 .* limit of 1,000,000"),
    (discord_csv(("01/02/2024 11:30", "secret")), "Line 2 .* '01/02/2024 11:30', whose month is unclear"),
    ("AuthorID,Author,Content\n7,ada,secret\n", "has no Date column"),
    ("user,text\nada,secret\n", "a table"),
    ("who;when;what\nada;1;secret\n", "a table"),
    ("<!DOCTYPE html>\n<p>secret</p>", "HTML or XML"),
    ("<html><body>secret</body></html>", "export the chat as JSON instead"),
    ("09:15 ada: secret\n09:16 bo: secret\nand more\n", "a log in a shape.*JSON Lines"),
    ("2024-03-25 09:15:02 | ada | secret\n", "a log in a shape"),
    ("Mar 25 09:15:02 ada secret\n", "a log in a shape"),
    ("(9:15:02 AM) ada: secret\n", "a log in a shape"),
    ("[25-Mar-24 09:15 AM] ada\nsecret\nsecret\n" * 5, "a log in a shape"),
    ("1711366200 ada secret\n", "a log in a shape"),
    ("[31/02/24, 09:15] Ada: secret\n", "Line 1 .* unreadable time"),
    ("[25/03/24, 09:15] Ada: secret\n" + "a\n" * 1_000_001, "Line 1 .* limit of 1,000,000"),
    ("tweet_id,timestamp,text\n3.1E+17,2024-03-25,secret\n", "Line 2 .* spreadsheet has rounded"),
    (discord_csv(("06-lip-19 01:05", "secret")), "whose month is unclear"),
    (discord_csv(("06-xyz-19 01:05", "secret")), "unreadable time"),
    ("<chat>\n<line>secret</line>\n</chat>", "HTML or XML"),
    ("=" * 62 + "\nGuild: Garden\n", "export as JSON instead"),
    (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a text file"),
    ("a secret café\n".encode("utf-16-le"), "UTF-16 without a byte order mark"),
    (b"notes.txt" + b"\0" * 500, "not a text file"),
    (gzip.compress(GOOD.encode())[:-10], "damaged or incomplete"),
    (b"PK\x03\x04 and no more", "damaged or incomplete"),
]


@pytest.mark.parametrize(("content", "sentence"), CASES, ids=[sentence for _, sentence in CASES])
def test_refusal(save, content, sentence):
    with pytest.raises(BacktalkError, match=sentence) as refusal:
        messages(save(content))
    assert "secret" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize(
    "entry",
    [
        "2024년 6월 21일 오후 8:05, 가나 : 주전자가 노래해요",
        "[가나] [오후 8:05] 주전자가 노래해요",
        "Ana, [21.06.2024 17:00]\nthe kettle sings\n",
        "Ana — 21/06/2024 17:00\nthe kettle sings",
        "Ana María Ruiz — hoy a las 17:00\nthe kettle sings",
        "Ana 2024-06-21 17:00:05\nthe kettle sings",
        "Ana  5:00 PM\nthe kettle sings",
        "Ana (17:00): the kettle sings",
        "viernes, 21 de junio de 2024, 17:00 Ana: the kettle sings",
        "2024年6月21日 下午8:05 小明：水壶在唱歌",
    ],
)
def test_a_log_is_known_by_its_stamps_in_any_language(save, entry, count):
    with pytest.raises(BacktalkError, match="a log in a shape"):
        messages(save(("Our chat\n" if count > 1 else "") + f"{entry}\n" * count))


@pytest.mark.parametrize(
    "name",
    [
        "discord json",
        "element",
        "twitter",
        "markov-discord",
        "mastodon",
        "slack",
        "telegram",
        "telegram account",
    ],
)
def test_a_document_cut_off_anywhere_is_refused(save, name):
    whole = FORMATS[name](["one", "two"])
    for length in range(whole.index("\n" if name == "twitter" else whole[0]) + 1, len(whole)):
        with pytest.raises(BacktalkError):
            messages(save(whole[:length]))


def test_a_name_that_promises_structure_is_held_to_it(save):
    with pytest.raises(BacktalkError, match="no format that Backtalk knows"):
        messages(save("Access denied\n", "export.json"))


def test_a_missing_file(tmp_path):
    with pytest.raises(BacktalkError, match=r"Cannot read .*absent\?: no such file"):
        messages(tmp_path / "absent\x1b")


@pytest.mark.parametrize("name", FORMATS)
def test_memory_does_not_grow_with_the_file(save, name):
    path = save(FORMATS[name](["word" * 875] * 6000))
    tracemalloc.start()
    try:
        assert sum(1 for _ in items(path)) == 6000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()
