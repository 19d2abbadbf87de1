"""Which files of a folder or zip are read."""

import gzip
import shutil
import zipfile
from pathlib import Path

import pytest

from backtalk.errors import BacktalkError
from backtalk_adapters.archives.sources import find_sources
from tests.adapters.archives import samples


@pytest.fixture(params=["folder", "zip"])
def bundle(request, save, tmp_path):
    def bundle(files):
        for name, content in files.items():
            save(content, f"all/{name}")
        folder = tmp_path / "all"
        return folder if request.param == "folder" else Path(shutil.make_archive(folder, "zip", folder))

    return bundle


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
