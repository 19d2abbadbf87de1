"""Backups hold everything, stay consistent under writes, and never cost a store its data or its opt-outs."""

import asyncio
import gzip
import shlex
import signal
import subprocess
import sys
from contextlib import nullcontext
from datetime import UTC, datetime
from io import BytesIO
from secrets import token_hex

import msgpack
import pytest
import redis

from backtalk.errors import BacktalkError, StoreUnavailableError
from backtalk.privacy import staging
from backtalk.privacy.erasure import ErasureJob
from backtalk.privacy.selection import Selection
from backtalk.redis import keys
from backtalk.upkeep import backup, backup_file
from backtalk.upkeep.backup import back_up
from backtalk.upkeep.restore import restore
from tests.operations.chat import in_store, verified_texts
from tests.operations.community import GARDEN, KITCHEN, found_community, portrait, said
from tests.programs import BACKTALK
from tests.servers import wait_for
from tests.waiting import until


@pytest.fixture
async def community(store):
    await found_community(store)
    return store


async def backed_up(store):
    await back_up(store, file := BytesIO())
    return file.getvalue()


async def emptied(store):
    await store.connection.call("FLUSHALL")
    return store


def forged(*frames, header=backup_file.HEADER):
    return gzip.compress(header + b"".join(map(msgpack.packb, [*frames, backup_file.END])))


async def test_a_restore_brings_back_everything(community):
    before, file = await portrait(community), await backed_up(community)
    totals = await restore(await emptied(community), BytesIO(file))
    assert await portrait(community) == before
    assert totals == (3, sum(len(before[key]["messages"]) for key in await community.channel_keys()))
    assert (await community.erasure.forget("discord", "ann")).channels == 2


async def test_existing_data_is_never_overwritten_unasked(community):
    file = await backed_up(community)
    await (await community.room(GARDEN)).learn([said(400)])
    before = await portrait(community)
    with pytest.raises(BacktalkError, match="--replace"):
        await restore(community, BytesIO(file))
    assert await portrait(community) == before


async def test_replacing_keeps_other_channels_and_every_erasure_since(community):
    file, garden = await backed_up(community), await community.room(GARDEN)
    then = await verified_texts(community, GARDEN)
    other = await community.room(GARDEN.model_copy(update={"key": "discord:3"}))
    await other.learn([said(0, other.channel)], archive=True)
    await garden.learn([said(402, text="since the backup")])
    await garden.delete(["m6"])
    await community.erasure.forget("discord", "bob", opt_out=True)
    await garden.erase(Selection(author="cat"))
    survivors = (await verified_texts(community, GARDEN)).keys() - {"m402"}

    await restore(community, BytesIO(file), replace=True)
    assert await verified_texts(community, GARDEN) == {id: then[id] for id in survivors}
    assert len(await verified_texts(community, other.channel)) == 1
    await garden.refresh()
    assert (await garden.learn([said(500, by="bob"), said(501, by="cat")], archive=True)).learned == 0
    assert len(await community.connection.call("KEYS", "*:messages")) == 4


async def test_an_opt_out_in_an_empty_store_is_honoured(community):
    file = await backed_up(community)
    await (await emptied(community)).erasure.forget("discord", "ann", opt_out=True)
    await restore(community, BytesIO(file))
    garden = await community.room(GARDEN)
    await garden.refresh()
    assert await garden.consent.has_opted_out("ann")
    assert await Selection(author="ann").count(garden.chain) == 0


@pytest.mark.parametrize("replace", [True, False])
async def test_plugin_data_about_someone_forgotten_since_stays_out(community, replace):
    notes = (await community.room(GARDEN)).notes("quotes")
    unrelated = {"ann": "kept", "sentence": "bob is only a word here", "fay": "written after her opt-out"}
    theirs = {"bob": "motto", "motto:bob": "motto", "log": [{"by": 42}], "scores": {"ann": 1, "bob": 2}}
    for name, value in (unrelated | theirs).items():
        await notes.set(name, value)
    file = await backed_up(community)
    if replace:  # As the plugin would, when it hears of it.
        for name in theirs:
            await notes.delete(name)
        await notes.set("scores", {"ann": 1})
        await notes.set("ann", "changed since")
    else:
        await emptied(community)
    for person in ("bob", "42"):
        await community.erasure.forget("discord", person)

    await restore(community, BytesIO(file), replace=replace)
    garden = await community.room(GARDEN)
    await garden.refresh()
    assert await garden.notes("quotes").all() == unrelated | ({"scores": {"ann": 1}} if replace else {})


BAD_FILES = {
    "empty": (lambda file: b"", "not a Backtalk backup"),
    "text": (lambda file: b'{"text": "hello"}\n', "not a Backtalk backup"),
    "other gzip": (lambda file: gzip.compress(b"hello"), "not a Backtalk backup"),
    "newer": (lambda file: forged(header=backup_file.SIGNATURE + b"99\n"), "upgrade"),
    "half": (lambda file: file[: len(file) // 2], "cut short"),
    "no checksum": (lambda file: file[:-3], "cut short"),
    "wrong checksum": (lambda file: file[:-8] + bytes(4) + file[-4:], "damaged"),
    "no last frame": (lambda file: gzip.compress(gzip.decompress(file)[:-5]), "cut short"),
    "two joined": (lambda file: file + file, "damaged"),
    "foreign key": (lambda file: forged(["hash", "other:app", {b"a": b"b"}]), "damaged"),
    "bad record": (lambda file: forged(["channel", b"a:b", "1"], ["messages", [b"\0\xc1"]]), "damaged"),
    "odd frame": (lambda file: forged(["channel", b"a:b", "1"], 7), "damaged"),
}


@pytest.mark.parametrize(("spoil", "reason"), BAD_FILES.values(), ids=BAD_FILES)
async def test_a_bad_file_is_refused_with_nothing_lost_or_left(community, spoil, reason):
    file = await backed_up(community)
    await (await community.room(GARDEN)).learn([said(402)])
    before = await portrait(community)
    with pytest.raises(BacktalkError, match=reason):
        await restore(community, BytesIO(spoil(file)), replace=True)
    assert await portrait(community) == before


async def test_a_backup_that_fails_midway_cannot_pass_for_whole(community, monkeypatch):
    async def outage(*_):
        raise StoreUnavailableError

    monkeypatch.setattr(backup, "matching_keys", outage)
    with pytest.raises(StoreUnavailableError):
        await back_up(community, file := BytesIO())
    with pytest.raises(BacktalkError, match="cut short"):
        await restore(community, BytesIO(file.getvalue()), replace=True)


async def edit_and_delete(store, room):
    for n in (6, 1_500):  # One has been copied, and the other has not.
        await room.revise(said(n, text=f"edited {n}", edited=datetime.now(UTC)))
        await room.delete([f"m{n + 6}"])


async def wipe_and_learn(store, room):
    await room.wipe()
    await room.learn([said(n) for n in range(2_000, 2_003)], archive=True)


async def begin_an_erasure(store, room):
    chore = ErasureJob(kind="erase", room=room.id, selection=Selection(author="bob"), asked=2e9)
    await store.connection.call("ZADD", keys.JOBS, 0, chore.entry)


@pytest.mark.parametrize(
    "meanwhile",
    [
        edit_and_delete,
        wipe_and_learn,
        begin_an_erasure,
        lambda store, room: room.learn([said(n, by="ann") for n in range(2_000, 3_500)]),
        lambda store, room: store.erasure.forget("discord", "ann", opt_out=True),
        lambda store, room: store.erasure.purge(room.channel),
    ],
    ids=["edits", "wipe", "erasure", "chat", "opt-out", "purge"],
)
async def test_writes_in_the_middle_of_a_backup(community, monkeypatch, meanwhile):
    room, records, pending = await community.room(GARDEN), backup._records, [meanwhile]
    await room.learn([said(n) for n in range(400, 2_000)])

    async def interrupted(*arguments):
        async for some in records(*arguments):
            yield some
            if pending:
                await pending.pop()(community, room)

    monkeypatch.setattr(backup, "_records", interrupted)
    file = await backed_up(community)
    await community.jobs.do_due()
    live = [await verified_texts(community, channel) for channel in (GARDEN, KITCHEN)]
    await restore(await emptied(community), BytesIO(file))
    await community.jobs.do_due()
    assert [await verified_texts(community, channel) for channel in (GARDEN, KITCHEN)] == live


def test_from_the_embedded_store_to_a_server_on_the_command_line(backtalk, tmp_path, request):
    in_store(found_community)
    before, file = in_store(portrait), tmp_path / "nightly.backup"
    assert "in 3 channels from the embedded store" in backtalk("backup", file).stderr
    backtalk("backup", file)
    assert file.stat().st_mode & 0o777 == 0o600

    server = request.getfixturevalue("server")
    assert f"in 3 channels to the store at {server.url}" in backtalk("restore", file).stdout
    assert in_store(portrait) == before
    assert "--replace" in backtalk("restore", file, check=False).stderr


def test_through_a_pipe(server, monkeypatch):
    in_store(found_community)
    before = in_store(portrait)
    command = shlex.join(BACKTALK)
    subprocess.run(f"{command} backup | BACKTALK_REDIS_URL= {command} restore -", shell=True, check=True)
    monkeypatch.delenv("BACKTALK_REDIS_URL")
    assert in_store(portrait) == before


def test_a_backup_never_overwrites_another_kind_of_file(backtalk, tmp_path):
    (tmp_path / "notes.txt").write_text("precious")
    assert "is not a backup" in backtalk("backup", "notes.txt", check=False).stderr
    assert (tmp_path / "notes.txt").read_text() == "precious"


def test_a_backup_that_does_not_fit_leaves_nothing_behind(server, backtalk):
    backtalk(
        "import", "-", stdin="".join(f"line {n} of many{n}\n" for n in range(10_000)), BACKTALK_REDIS_URL=""
    )
    backtalk("backup", "big", BACKTALK_REDIS_URL="")
    with redis.from_url(server.url) as client:
        client.config_set("maxmemory", client.info()["used_memory"] + 500_000)
        assert "does not fit" in backtalk("restore", "big", check=False).stderr
        assert client.keys() == [keys.FORMAT.encode()]


@pytest.mark.parametrize("then", ["a restore", "any command", "a bot"])
def test_a_killed_restore_shows_nothing_and_is_cleared(server, backtalk, start_bot, tmp_path, then):
    # Python reads a few hundred KB ahead of what it unzips, so far more than that follows the first frame.
    lines = "".join(f"line {n} {' x'.join(token_hex(6) for _ in range(14))}\n" for n in range(8_000))
    backtalk("import", "-", stdin=lines, BACKTALK_REDIS_URL="")
    backtalk("backup", "big", BACKTALK_REDIS_URL="")
    command = [*BACKTALK, "restore", "-"]
    with redis.from_url(server.url) as client:
        with subprocess.Popen(command, stdin=subprocess.PIPE) as restoring:
            restoring.stdin.write((tmp_path / "big").read_bytes()[:-10])
            restoring.stdin.flush()
            wait_for(lambda: client.keys("*:messages"))
            restoring.kill()
        assert client.persist(keys.RESTORE_LEASE)  # However slow this machine is.
        assert not client.exists(keys.CHANNELS)
        assert "cut short" in backtalk("doctor", check=False).stdout
        if then == "a restore":
            assert "8,000 messages" in backtalk("restore", "big").stdout
            assert len(client.keys("*:messages")) == 1
            return
        client.delete(keys.RESTORE_LEASE)  # In place of waiting for it to expire.
        start_bot() if then == "a bot" else backtalk("doctor")
        wait_for(lambda: set(client.keys()) <= {keys.FORMAT.encode(), keys.JOBS.encode()})


@pytest.mark.parametrize("stalls", [False, True])
async def test_a_slow_restore_goes_on_and_a_stalled_one_shows_nothing(community, monkeypatch, stalls):
    before, saved, loop = await portrait(community), await backed_up(community), asyncio.get_running_loop()
    read, call = backup_file.read, community.connection.call

    async def meanwhile():
        await call("PEXPIRE", keys.RESTORE_LEASE, 0 if stalls else 1_000)
        await until(lambda: stalls or is_renewed())
        await community.jobs.do_due()
        assert await call("EXISTS", keys.RESTORING) != stalls

    async def is_renewed():
        return await call("PTTL", keys.RESTORE_LEASE) > 1_000

    def slowly(file):
        yield from read(file)
        asyncio.run_coroutine_threadsafe(meanwhile(), loop).result()

    monkeypatch.setattr(staging, "LEASE_SECONDS", 3)
    monkeypatch.setattr(backup_file, "read", slowly)
    with pytest.raises(staging.CalledOffError) if stalls else nullcontext():
        await restore(community, BytesIO(saved), replace=True)
    assert await portrait(community) == before


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_backup_leaves_no_file(server, backtalk, tmp_path, ending):
    backtalk("import", "-", stdin="the heron waits\n")
    (folder := tmp_path / "backups").mkdir()
    (folder / "nightly.abcd1234.part").write_text("as an earlier one left it")
    program = """
import runpy, time, backtalk.upkeep.backup
backtalk.upkeep.backup.back_up = lambda *_: print(flush=True) or time.sleep(60)
runpy.run_module("backtalk_bots", run_name="__main__")
"""
    with subprocess.Popen(
        [sys.executable, "-c", program, "backup", folder / "nightly"], stdout=subprocess.PIPE
    ) as running:
        assert running.stdout.readline() == b"\n"
        running.send_signal(ending)
    assert list(folder.iterdir()) == []
