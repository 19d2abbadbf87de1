"""The embedded server, with real processes. They are found through /proc, by their working folder."""

import asyncio
import contextlib
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import redis

from backtalk.errors import BacktalkError
from backtalk.redis.embedded import EmbeddedServer, find_server
from tests.waiting import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc to find processes")

MARKER = b"xyzzyplugh"
PROGRAMS = ["valkey-server", "redis-server"]

USER = """
import asyncio, pathlib, sys, redis
from backtalk.redis.embedded import EmbeddedServer

async def main():
    server = EmbeddedServer(pathlib.Path(sys.argv[1]))
    for _ in range(int(sys.argv[2])):
        await server.detach()
        await server.attach()
        with redis.Redis(unix_socket_path=str(server.socket), retry=None) as client:
            client.incr("visits")
    print("attached", flush=True)
    sys.stdin.read()
    await server.detach()

asyncio.new_event_loop().run_until_complete(main())
"""


def processes(folder, named=""):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder) and named in (
                process / "comm"
            ).read_text():
                found.append(int(process.name))
    return found


async def kill(folder, named):
    (pid,) = processes(folder, named)
    os.kill(pid, signal.SIGKILL)
    await until(lambda: not Path(f"/proc/{pid}").exists())


def ask(server, *command):
    with redis.Redis(unix_socket_path=str(server.socket), retry=None) as client:
        return client.execute_command(*command)


async def rewrite(server):
    ask(server, "BGREWRITEAOF")
    await until(lambda: not ask(server, "INFO", "persistence")["aof_rewrite_in_progress"])


def files_with_marker(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and MARKER in path.read_bytes()]


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is not on PATH")


def use(binary, monkeypatch):
    monkeypatch.setattr("backtalk.redis.embedded.server.find_server", lambda: Path(binary))


@pytest.fixture(autouse=True)
def _working_elsewhere(_own_settings, monkeypatch, tmp_path_factory):
    """Otherwise the test and its children would be among the folder's processes."""
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))


@pytest.fixture(params=PROGRAMS)
def each_program(request, monkeypatch):
    use(installed(request.param), monkeypatch)


@pytest.fixture
async def server(tmp_path):
    server = EmbeddedServer(tmp_path)
    yield server
    await server.detach()
    await until(lambda: not processes(tmp_path))


@pytest.fixture
def start_user(tmp_path):
    """Starts another process that attaches, and detaches when its input ends."""
    with contextlib.ExitStack() as users:

        def start(visits=1):
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            command = [sys.executable, "-c", USER, tmp_path, str(visits)]
            return users.enter_context(subprocess.Popen(command, start_new_session=True, **pipes))

        yield start


def attached(user):
    assert user.stdout.readline() == b"attached\n", user.stderr.read()
    return user


@pytest.mark.usefixtures("each_program")
async def test_the_last_detach_stops_the_server_and_data_is_kept(server, tmp_path):
    await server.attach()
    ask(server, "SET", "key", "value")
    await server.detach()
    assert processes(tmp_path, "server") == []
    await server.attach()
    assert ask(server, "GET", "key") == b"value"


async def test_attaching_many_times_at_once_needs_one_detach(server, tmp_path):
    await asyncio.gather(*(server.attach() for _ in range(10)))
    assert len(processes(tmp_path, "server")) == 1
    await server.detach()
    assert processes(tmp_path, "server") == []


@pytest.mark.parametrize("leave", ["detach", signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
async def test_the_server_outlives_the_process_that_started_it(server, start_user, tmp_path, leave):
    starter = attached(start_user())
    await server.attach()
    before = sorted(processes(tmp_path))
    if leave != "detach":
        os.killpg(starter.pid, leave)  # The whole group, as a terminal does.
    starter.communicate(timeout=30)  # Would not return if the server held the starter's pipes.
    assert ask(server, "GET", "visits") == b"1"
    assert sorted(processes(tmp_path)) == before
    await server.detach()
    assert processes(tmp_path, "server") == []


async def test_the_server_stops_cleanly_when_its_last_user_is_killed(server, start_user, tmp_path):
    attached(start_user()).kill()
    await until(lambda: not processes(tmp_path))
    assert not server.socket.exists()
    await server.attach()
    assert ask(server, "GET", "visits") == b"1"


async def test_no_write_is_lost_while_processes_come_and_go(server, start_user):
    for user in [start_user(visits=25) for _ in range(3)]:
        attached(user).communicate(timeout=60)
        assert user.returncode == 0
    await server.attach()
    assert ask(server, "GET", "visits") == b"75"


async def test_stopping_and_attaching_at_the_same_moment(server, tmp_path):
    other = EmbeddedServer(tmp_path)
    leaving, arriving = server, other
    await leaving.attach()
    for visit in range(1, 21):
        stopping = asyncio.create_task(leaving.detach())
        await asyncio.sleep(visit / 10_000)  # Varies which of the two comes first.
        await arriving.attach()
        await stopping
        assert ask(arriving, "INCR", "visits") == visit
        leaving, arriving = arriving, leaving


@pytest.mark.usefixtures("each_program")
async def test_a_killed_server_comes_back_once_with_its_data(server, tmp_path):
    other = EmbeddedServer(tmp_path)
    await asyncio.gather(server.attach(), other.attach())
    ask(server, "SET", "key", "value")
    await kill(tmp_path, "server")
    await asyncio.gather(server.attach(), other.attach())
    assert len(processes(tmp_path, "server")) == 1
    assert ask(other, "GET", "key") == b"value"
    await other.detach()


async def test_a_killed_watchdog_is_not_needed_for_a_clean_stop(server, tmp_path):
    await server.attach()
    await kill(tmp_path, "python")
    await server.detach()
    assert processes(tmp_path) == []


async def test_a_killed_watchdog_is_replaced(server, start_user, tmp_path):
    await server.attach()
    await kill(tmp_path, "python")
    user = attached(start_user())
    await server.detach()
    assert ask(server, "GET", "visits") == b"1"
    user.kill()
    await until(lambda: not processes(tmp_path))


@pytest.mark.parametrize("deleted", ["store", "store/socket"])
async def test_the_server_stops_though_its_files_were_deleted(server, tmp_path, deleted):
    await server.attach()
    subprocess.run(["rm", "-r", tmp_path / deleted], check=True)
    await server.detach()
    await until(lambda: not processes(tmp_path))


async def test_leaving_a_moved_folder_spares_the_server_in_its_place(server, tmp_path):
    earlier = EmbeddedServer(tmp_path)
    await earlier.attach()
    (tmp_path / "store").rename(tmp_path / "moved")
    await server.attach()
    await earlier.detach()
    await until(lambda: not processes(tmp_path / "moved"))
    assert ask(server, "PING")


@pytest.mark.usefixtures("each_program")
async def test_attach_waits_until_the_data_is_loaded(server):
    await server.attach()
    ask(server, "EVAL", "for i = 1, 100000 do redis.call('SET', i, i) end", 0)
    await rewrite(server)
    await server.detach()
    await server.attach()
    assert ask(server, "DBSIZE") == 100_000


@pytest.mark.usefixtures("each_program")
async def test_it_is_private_and_durable(server, tmp_path):
    await server.attach()
    await rewrite(server)
    assert ask(server, "INFO", "server")["tcp_port"] == 0
    assert ask(server, "INFO", "memory")["maxmemory_policy"] == "noeviction"
    assert [path for path in tmp_path.rglob("*") if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    await server.detach()
    assert list(tmp_path.rglob("*.rdb")) == []


@pytest.mark.parametrize(("first", "second"), [PROGRAMS, PROGRAMS[::-1]])
async def test_files_move_between_valkey_and_redis(server, monkeypatch, first, second):
    first, second = installed(first), installed(second)
    use(first, monkeypatch)
    await server.attach()
    ask(server, "HSET", "key", "field", "value")
    await rewrite(server)
    await server.detach()
    use(second, monkeypatch)
    await server.attach()
    assert ask(server, "HGET", "key", "field") == b"value"


@pytest.mark.usefixtures("each_program")
async def test_erased_text_leaves_the_disk_after_a_rewrite(server, tmp_path):
    await server.attach()
    ask(server, "SET", "key", MARKER)
    await rewrite(server)
    ask(server, "SET", "other", MARKER)
    ask(server, "DEL", "key", "other")
    assert len(files_with_marker(tmp_path)) == 2
    await rewrite(server)
    await server.detach()
    assert files_with_marker(tmp_path) == []


@pytest.mark.usefixtures("each_program")
async def test_a_rewrite_cut_short_by_a_crash_leaves_no_text_behind(server, tmp_path):
    await server.attach()
    ask(server, "MSET", *(word for key in range(1000) for word in (key, MARKER * 100)))
    ask(server, "CONFIG", "SET", "rdb-key-save-delay", 10_000)
    ask(server, "BGREWRITEAOF")
    await until(lambda: any(name.startswith("temp-") for name in files_with_marker(tmp_path)))
    os.killpg(ask(server, "INFO", "server")["process_id"], signal.SIGKILL)
    await until(lambda: not processes(tmp_path, "server"))
    await server.attach()
    ask(server, "FLUSHALL")
    await rewrite(server)
    assert files_with_marker(tmp_path) == []


@pytest.mark.usefixtures("each_program")
async def test_slow_commands_are_not_logged(server):
    await server.attach()
    ask(server, "EVAL", "for i = 1, 200000 do redis.call('GET', 'key') end", 0, MARKER)
    assert ask(server, "SLOWLOG", "LEN") == 0


async def test_valkey_logs_no_large_commands(server, monkeypatch):
    use(installed("valkey-server"), monkeypatch)
    await server.attach()
    ask(server, "ECHO", MARKER * 200_000)
    assert ask(server, "COMMANDLOG", "LEN", "large-request") == 0
    assert ask(server, "COMMANDLOG", "LEN", "large-reply") == 0


@pytest.mark.usefixtures("each_program")
async def test_a_long_odd_path_and_a_missing_locale(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "xx_XX.UTF-8")
    folder = tmp_path / ("my 'données\" " * 15)
    (tmp_path / "alias").symlink_to(tmp_path)
    server = EmbeddedServer(folder)
    assert server.socket == EmbeddedServer(tmp_path / "alias" / folder.name).socket
    await server.attach()
    assert ask(server, "PING")
    await server.detach()
    assert not server.socket.parent.is_symlink()


async def test_another_users_folder_is_refused(server, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(BacktalkError, match="belongs to another user"):
        await server.attach()


async def test_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BacktalkError, match=r"cannot use .*file/data: Not a directory\.$"):
        await EmbeddedServer(tmp_path / "file" / "data").attach()


def zeroed(content):
    return content[:8] + bytes(16) + content[24:]


DAMAGE = {  # The file, what becomes of it, and whether the remedy keeps the data.
    "zeros after the last write": ("*.incr.aof", lambda content: content + bytes(64) + b"\r\n", True),
    "no manifest": ("*.manifest", None, True),
    "an empty manifest": ("*.manifest", lambda content: b"", True),
    "half a manifest": ("*.manifest", lambda content: content.splitlines(keepends=True)[0], True),
    "a garbled manifest": ("*.manifest", lambda content: content + b"junk\n", True),
    "no increment": ("*.incr.aof", None, False),
    "no base": ("*.base.aof", None, False),
    "an empty base": ("*.base.aof", lambda content: b"", False),
    "a base cut short": ("*.base.aof", lambda content: content[:-4], False),
    "zeros in the base": ("*.base.aof", zeroed, False),
    "zeros in a value": ("*.base.aof", lambda content: content.replace(b"early", bytes(5)), False),
}


@pytest.mark.usefixtures("each_program")
@pytest.mark.parametrize(
    ("damage", "stopped_cleanly"),
    [*((name, True) for name in DAMAGE), ("a base cut short", False), ("zeros in the base", False)],
)
async def test_damaged_data_is_refused_and_kept_and_the_remedy_works(tmp_path, damage, stopped_cleanly):
    def contents(folder):
        return {file.name: file.read_bytes() for file in folder.iterdir()}

    (pattern, change, keeps_data), folder = DAMAGE[damage], tmp_path / "Ann's data"
    server, data = EmbeddedServer(folder), folder / "store/data"
    await server.attach()
    ask(server, "SET", "first", "early")
    await rewrite(server)
    ask(server, "SET", "last", "late")
    await server.detach()
    if not stopped_cleanly:
        (data / "base.checksum").unlink()
    (file,) = data.glob(pattern)
    file.write_bytes(change(file.read_bytes())) if change else file.unlink()
    damaged = contents(data)

    for _ in range(2):
        with pytest.raises(BacktalkError, match="data is damaged") as refusal:
            await server.attach()
    assert contents(data) == damaged
    subprocess.run(str(refusal.value).split("`")[1], shell=True, input=b"y\n", check=True)
    await server.attach()
    assert ask(server, "MGET", "first", "last") == ([b"early", b"late"] if keeps_data else [None, None])
    await server.detach()
    assert keeps_data or [contents(aside) for aside in folder.glob("damaged-*")] == [damaged]


@pytest.mark.usefixtures("each_program")
async def test_a_write_cut_off_by_a_power_cut_loses_only_itself(server, tmp_path):
    await server.attach()
    ask(server, "SET", "first", "kept")
    ask(server, "SET", "last", "lost")
    await server.detach()
    (log,) = tmp_path.rglob("*.incr.aof")
    log.write_bytes(log.read_bytes()[:-4])
    await server.attach()
    assert ask(server, "KEYS", "*") == [b"first"]


async def test_a_server_that_does_not_know_a_setting_is_too_old(server, monkeypatch):
    monkeypatch.setattr(
        "backtalk.redis.embedded.launch.SETTINGS", {"port": "0", "from-a-later-version": "yes"}
    )
    with pytest.raises(BacktalkError, match=r"too old .* Redis 7\.0 or later"):
        await server.attach()


async def test_a_frozen_server_is_not_awaited_forever(server, tmp_path, monkeypatch):
    await server.attach()
    (pid,) = processes(tmp_path, "server")
    monkeypatch.setattr("backtalk.redis.embedded.server.PATIENCE", 0.1)
    os.kill(pid, signal.SIGSTOP)
    try:
        with pytest.raises(BacktalkError, match="does not answer"):
            await server.attach()
    finally:
        os.kill(pid, signal.SIGCONT)


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.usefixtures("bare_machine")
async def test_valkey_is_fetched_once_if_the_machine_has_no_server(server, tmp_path, capsys):
    await asyncio.gather(server.attach(), asyncio.to_thread(find_server))
    assert ask(server, "INFO", "server")["valkey_version"].startswith("9.")
    assert find_server().is_relative_to(tmp_path)
    assert capsys.readouterr().err.count("Fetching Valkey") == 1


@pytest.mark.usefixtures("bare_machine")
async def test_a_failed_fetch_names_the_alternatives(server, tmp_path):
    (tmp_path / "cache" / "backtalk").mkdir(parents=True)
    (tmp_path / "cache" / "backtalk" / "valkey").write_text("in the way")
    with pytest.raises(BacktalkError, match=r"^There is no Valkey.*apt install.*BACKTALK_REDIS_URL.*\.$"):
        await server.attach()
