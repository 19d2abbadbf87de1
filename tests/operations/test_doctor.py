"""`backtalk doctor`, as an operator runs it."""

import pytest
import redis

from backtalk.privacy.erasure import ErasureJob
from backtalk.privacy.selection import Selection
from tests.operations.chat import in_store
from tests.operations.community import GARDEN, found_community
from tests.servers import RedisServer, free_port

pytestmark = pytest.mark.usefixtures("feed_installed")


def said(done, verdict):
    return "\n".join(line for line in done.stdout.splitlines() if line.startswith(verdict))


def test_a_new_installation_is_healthy(backtalk):
    done = backtalk("doctor", "--verify")
    assert "the embedded store" in said(done, "ok")
    assert not said(done, "warning") + said(done, "problem")
    for platform in ("discord", "matrix", "xmpp", "feed"):
        assert f"{platform}: Not configured." in said(done, "-")


@pytest.mark.parametrize(
    ("lines", "status", "expected"),
    [
        ("BACKTALK_FEED_USER=bot\nBACKTALK_FEED_TOKEN=right", 0, "feed: Logged in as bot."),
        ("BACKTALK_FEED_USER=bot\nBACKTALK_FEED_TOKEN=wrong", 1, "feed: The token was refused"),
        ("BACKTALK_FEED_USER=bot\nBACKTALK_FEED_TOKEN=", 1, "feed: Set BACKTALK_FEED_TOKEN"),
        ("BACKTALK_PLUGINS=no_such_plugin", 1, "plugins: The plugin no_such_plugin did not load"),
    ],
)
def test_platforms_and_plugins(backtalk, tmp_path, lines, status, expected):
    (tmp_path / ".env").write_text(lines)
    done = backtalk("doctor", check=False)
    assert done.returncode == status
    assert expected in said(done, "problem" if status else "ok")


def test_an_unreachable_store_does_not_hide_the_platforms(backtalk):
    done = backtalk("doctor", check=False, BACKTALK_REDIS_URL=f"redis://:hunter2@127.0.0.1:{free_port()}")
    assert done.returncode == 1
    assert "Check BACKTALK_REDIS_URL" in said(done, "problem")
    assert "feed: Not configured." in done.stdout
    assert "hunter2" not in done.stdout + done.stderr


def test_a_careless_server_gets_a_fix_for_each_fault(backtalk, server):
    careless = backtalk("doctor", BACKTALK_REDIS_SCRUB="false")
    assert "BACKTALK_REDIS_SCRUB=true" in said(careless, "warning")
    assert "slowlog-log-slower-than" in said(careless, "warning")

    with redis.from_url(server.url) as client:
        client.config_set("appendonly", "no", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
        dangerous = backtalk("doctor", check=False)
    assert (dangerous.returncode, dangerous.stderr) == (1, "Found 2 problems.\n")
    assert "set maxmemory-policy to noeviction" in said(dangerous, "problem")
    assert "set appendonly to yes" in said(dangerous, "problem")


def test_a_hosted_server_that_hides_its_settings(backtalk, tmp_path):
    with RedisServer(tmp_path / "hosted", "--rename-command", "CONFIG", "") as hosted:
        done = backtalk("doctor", BACKTALK_REDIS_URL=hosted.url)
    assert "does not allow CONFIG" in said(done, "warning")


def test_it_first_finishes_an_erasure_that_was_cut_short(backtalk):
    async def leave_unfinished(store):
        room = await store.room_named("main")
        await store.jobs.plan(
            ErasureJob(kind="erase", room=room.id, selection=Selection(word="secret"), asked=2**32)
        )

    backtalk("import", "-", stdin="my secret\nnice weather\nmore weather\n")
    in_store(leave_unfinished)
    assert "matches its 2 messages" in backtalk("doctor", "--verify").stdout


def test_verify_and_repair(backtalk):
    async def damage(store):
        await found_community(store)
        await store.connection.call("DEL", (await store.room(GARDEN)).chain.keys.pairs)

    in_store(damage)
    damaged = backtalk("doctor", "--verify", check=False)
    assert damaged.returncode == 1
    assert "discord:1 is damaged, so run `backtalk doctor --repair`" in said(damaged, "problem")
    assert "discord:2 matches its 6 messages" in said(damaged, "ok")
    assert (
        "no channel discord:9" in backtalk("doctor", "--verify", "--channel", "discord:9", check=False).stdout
    )
    assert "discord:1 was repaired" in backtalk("doctor", "--repair", "--channel", "discord:1").stdout
    assert "discord:1 matches" in backtalk("doctor", "--verify").stdout
