"""After each kind of erasure, a marker word is in no key, no file and no log."""

import logging
from datetime import timedelta
from secrets import token_hex

import pytest

from backtalk import Lost, Store, ThreadDeleted, User
from backtalk.privacy import scrubbing
from backtalk.testing import CHANNEL
from tests.chatting import THREAD, confirmed, known, mod, teach

MINUTE, DAY = 60, 24 * 60 * 60
READS = {b"string": ["GET"], b"hash": ["HGETALL"], b"set": ["SMEMBERS"], b"zset": ["ZRANGE", 0, -1]}


async def places_that_hold(marker, store, caplog):
    call = store.connection.call
    places = {"log": caplog.text, "slow log": repr(await call("SLOWLOG", "GET", -1)), "keys": ""}
    for key in await call("KEYS", "*"):
        command, *arguments = READS[await call("TYPE", key)]
        places["keys"] += repr((key, await call(command, key, *arguments)))
    places["files"] = files_in(store.config.data_dir)
    return {place for place, text in places.items() if marker in text.lower()}


def files_in(folder):
    def read(path):
        try:
            return path.read_bytes() if path.is_file() else b""
        except FileNotFoundError:  # The server deletes superseded files in the background.
            return b""

    return b"".join(map(read, folder.rglob("*"))).decode("latin-1").lower()


async def push_out(bot, said, marker):
    await confirmed(bot, "!set keep 2")
    await bot.engine.store.scrubber.scrub()
    await teach(bot, "one more", "and another")


async def expire(bot, said, marker):
    await confirmed(bot, "!set expire 1h")
    await bot.engine.store.scrubber.scrub()


ERASURES = {
    "forget me": (10 * MINUTE, lambda bot, said, marker: bot.say("!forget me")),
    "optout": (10 * MINUTE, lambda bot, said, marker: bot.say("!optout")),
    "forget": (10 * MINUTE, lambda bot, said, marker: confirmed(bot, "!forget")),
    "forget user": (10 * MINUTE, lambda bot, said, marker: confirmed(bot, "!forget user ann")),
    "forget word": (10 * MINUTE, lambda bot, said, marker: confirmed(bot, f"!forget word {marker}")),
    "forget last": (10 * MINUTE, lambda bot, said, marker: confirmed(bot, "!forget last 10m")),
    "lower keep": (10 * MINUTE, lambda bot, said, marker: confirmed(bot, "!set keep 1")),
    "delete": (DAY, lambda bot, said, marker: bot.delete(said)),
    "edit": (DAY, lambda bot, said, marker: bot.change(said, "never mind", author=User(id="ann", name="A"))),
    "thread": (DAY, lambda bot, said, marker: bot.deliver(ThreadDeleted(channel=THREAD))),
    "roll-off": (DAY, push_out),
    "expiry": (DAY, expire),
    "removal": (7 * DAY + 10 * MINUTE, lambda bot, said, marker: bot.deliver(Lost(channel=CHANNEL))),
}


@pytest.mark.parametrize(("within", "erase"), ERASURES.values(), ids=ERASURES)
async def test_no_trace_is_left(bot, store, caplog, within, erase):
    caplog.set_level(logging.DEBUG)
    marker = f"zq{token_hex(6)}"
    await teach(bot)
    # The word is common enough to be paged and ranked, and is its author's name too.
    text = f"we bake {marker.upper()} bread\n" + f"{marker} " * 200
    said = bot.message(text, channel=THREAD, author=User(id="ann", name=marker))
    await bot.deliver(said)
    await teach(bot, "we bake rye bread", by="bob")
    await bot.say(f"!seed {marker}")
    assert await places_that_hold(marker, store, caplog) == {"keys", "files"}
    await erase(bot, said, marker)
    await bot.advance(timedelta(seconds=within))
    assert await places_that_hold(marker, store, caplog) == set()


async def test_the_embedded_server_keeps_no_log_of_slow_commands(store):
    assert list((await store.connection.call("CONFIG GET", "slowlog-log-slower-than")).values()) == ["-1"]


async def test_a_clean_stop_scrubs_at_once(bot, store):
    marker = f"zq{token_hex(6)}"
    await bot.delete(*await teach(bot, f"we bake {marker} bread"))
    assert await known(store) == []
    assert marker in files_in(store.config.data_dir)
    await (await Store.open(store.config)).close()
    assert marker not in files_in(store.config.data_dir)


async def test_a_scrub_that_dies_is_done_again(bot, store, monkeypatch):
    async def die(connection):
        raise SystemExit

    marker = f"zq{token_hex(6)}"
    await teach(bot, f"we bake {marker} bread")
    await bot.say("!forget me")
    with monkeypatch.context() as patch:
        patch.setattr(scrubbing, "rewrite_files", die)
        with pytest.raises(SystemExit):
            await store.scrubber.scrub()
    await bot.advance("10m")
    assert marker not in files_in(store.config.data_dir)


async def test_the_log_says_who_erased_how_much_and_where(bot, caplog):
    caplog.set_level(logging.INFO, "backtalk.privacy")
    await teach(bot, "rye bread", "rye cake", "oat cake")
    await teach(bot, "owls hunt", by="bob")
    await confirmed(bot, "!forget word rye")
    await bot.say("!forget me")
    await mod(bot, "!forget")
    await mod(bot, "!confirm")
    assert caplog.messages == [
        "'mod' erased 2 messages by word in 'test:general'.",
        "'ann' erased 1 message of their own in 'test:general'.",
        "'mod' erased 1 message by a wipe in 'test:general'.",
    ]
