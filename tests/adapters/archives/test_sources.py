"""Which files of a folder or zip are read."""

import gzip
import zipfile

import pytest

from backtalk.errors import BacktalkError
from backtalk_adapters.archives.contents import contents_of
from backtalk_adapters.archives.sources import find_sources
from tests.adapters.archives import samples


def found(path):
    return [source.name.removeprefix(f"{path}/") for source in find_sources(path)]


def test_parts_are_read_in_order_and_attachments_are_not(bundle):
    parts = ["tea [20].json", "tea [20] [part 2].json", "tea [20] [part 10].json", "z/more.txt"]
    others = ["tea [20].json_Files/a.txt", ".DS_Store", ".git/a.txt", "__MACOSX/._tea [20].json"]
    assert found(bundle(dict.fromkeys(parts + others, ""))) == parts


def test_of_an_element_export_only_the_chat_is_read(bundle):
    assert found(bundle({"room/export.json": "", "room/files/notes.txt": ""})) == ["room/export.json"]


def test_of_a_twitter_archive_only_the_tweets_are_read(bundle):
    private = samples.twitter_js(samples.tweet(9, "private")).replace(
        "window.YTD.tweets.part0", "module.exports"
    )
    files = dict.fromkeys(["data/deleted-tweets.js", "data/twitter-circle-tweet.js"], private)
    files |= {
        "data/tweets.js": samples.twitter_js(samples.tweet(1, "one")),
        "data/tweets-part1.js": samples.twitter_js(samples.tweet(2, "two")),
        "data/account.js": samples.twitter_js({"account": {"accountId": "7"}}, kind="account"),
        "data/README.txt": "About your archive",
        "assets/licence.txt": "Some terms",
    }
    assert [(one.author.id, one.text) for one in samples.messages(bundle(files))] == [
        ("7", "one"),
        ("7", "two"),
    ]


@pytest.mark.parametrize("name", ["plain", "whatsapp android", "mastodon", "telegram", "twitter csv"])
def test_a_readme_is_not_learned(bundle, name):
    path = bundle({"README.txt": "About this export", "history.txt": samples.FORMATS[name](["hello"])})
    assert samples.texts(path) == ["hello"]
    assert "README.txt is about the other files" in contents_of(path).left_out[0]


def test_an_export_that_cannot_be_read_is_not_stood_in_for(bundle):
    files = {"README.md": "About this export", "messages.html": "<!DOCTYPE html>", "files/a.txt": "attached"}
    with pytest.raises(BacktalkError, match=r"holds no chat history.*messages\.html.*as JSON instead"):
        contents_of(bundle(files))


def test_what_was_attached_in_discord_stays_out(bundle):
    files = {
        "chat/tea.json": samples.FORMATS["discord json"](["said"]),
        "chat/media/notes.txt": "attached",
        "media/notes-0A1B2.txt": "attached",
        "media/broken-0123456789abcdef.json": "[{",
        "media/paste-0123456789abcdef.log": samples.FORMATS["irssi"](["attached"]),
        "own/book.txt": "put there",
    }
    assert samples.texts(bundle(files)) == ["said", "put there"]


@pytest.mark.parametrize(
    ("name", "export", "other"),
    [
        ("whatsapp ios", "_chat.txt", "00000012-notes.txt"),
        ("telegram", "result.json", "files/notes.txt"),
        ("mastodon", "outbox.json", "media_attachments/notes.txt"),
        ("mastodon", "outbox.json", "likes.json"),
    ],
)
def test_what_comes_with_other_exports_stays_out(bundle, name, export, other):
    content = "attached" if other.endswith(".txt") else samples.outbox("https://example.org/1")
    assert samples.texts(bundle({export: samples.FORMATS[name](["said"]), other: content})) == ["said"]


@pytest.mark.parametrize(
    ("channel", "query"), [("#tea/2024-03-25.log", "bo/2024-03-25.log"), ("irc.x.#tea.log", "irc.x.bo.log")]
)
def test_irc_queries_among_channel_logs_stay_out(bundle, channel, query):
    log = samples.FORMATS["znc"]
    assert samples.texts(bundle({channel: log(["said"]), query: log(["secret"])})) == ["said"]


def test_a_zip_that_does_not_say_its_names_are_utf8(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as bundle:
        bundle.writestr("cafXX.txt", "hello")
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(b"cafXX", "café".encode()))
    assert found(tmp_path / "a.zip") == ["café.txt"]


def test_a_zip_bomb_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("a.txt", b"a\n" * 20_000_000)
    with pytest.raises(BacktalkError, match="over 200 times its size"):
        find_sources(tmp_path / "bomb.zip")


def test_a_gzip_bomb_is_refused_by_the_probe(save):
    [source] = find_sources(save(gzip.compress(b"a\n" * 1_000_000) * 5000))
    with pytest.raises(BacktalkError, match="over 200 times its size"):
        source.probe()


def test_a_zip_that_cannot_be_unpacked_in_bounded_memory_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "odd.zip", "w", zipfile.ZIP_BZIP2) as odd:
        odd.writestr("a.txt", "hello")
    with pytest.raises(BacktalkError, match="unzip it first"):
        find_sources(tmp_path / "odd.zip")
