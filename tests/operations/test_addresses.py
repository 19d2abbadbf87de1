"""Store URLs with passwords and TLS, and a cluster, from the command line."""

from urllib.parse import quote

import pytest

from backtalk.events import Channel
from tests.operations.chat import chatter, outcome, stored
from tests.programs import certify
from tests.servers import RedisCluster, RedisServer, free_port, wait_for

PASSWORD = "hunter2/@#?:zebra"


def refusal(backtalk, url, **variables):
    done = backtalk("stats", check=False, BACKTALK_REDIS_URL=url, **variables)
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert "hunter" not in done.stderr
    assert "zebra" not in done.stderr
    return done.stderr


def assert_it_works(backtalk, url):
    runs = [
        backtalk("import", "-", stdin="the quick brown fox\n", BACKTALK_REDIS_URL=url),
        backtalk("say", BACKTALK_REDIS_URL=url),
        backtalk("doctor", "--verify", BACKTALK_REDIS_URL=url),
    ]
    assert runs[1].stdout == "the quick brown fox\n"
    assert not any("hunter" in run.stdout + run.stderr for run in runs)


def test_passwords(backtalk, tmp_path):
    user = ("--user", "bot", "on", ">hunter2", "~backtalk:*", "+@all", "-@dangerous")
    with RedisServer(tmp_path / "server", "--requirepass", PASSWORD, *user) as server:
        host = f"127.0.0.1:{server.port}"
        assert_it_works(backtalk, f"redis://:{quote(PASSWORD, safe='')}@{host}/1")
        assert_it_works(backtalk, f"redis://bot:hunter2@{host}")
        limited = {"BACKTALK_REDIS_URL": f"redis://bot:hunter2@{host}", "BACKTALK_REDIS_SCRUB": "true"}
        unscrubbed = backtalk("forget", "--channel", "main", "--yes", check=False, **limited)
        assert "allow INFO and BGREWRITEAOF" in unscrubbed.stderr
        by_default = backtalk(
            "forget", "--channel", "main", "--yes", **limited | {"BACKTALK_REDIS_SCRUB": ""}
        )
        assert "allow INFO and BGREWRITEAOF" in by_default.stderr
        assert "password" in refusal(backtalk, f"redis://:hunter3@{host}")
        assert "password" in refusal(backtalk, f"redis://{host}?password=hunter3")
        assert "password" in refusal(backtalk, f"redis://{host}")
        refusal(backtalk, f"redis://:hunter3@{host}", BACKTALK_REDIS_CLUSTER="true")


@pytest.mark.parametrize(
    "url", [f"redis://:{PASSWORD}@HOST", ":hunter2@HOST", "redis://HOST?pasword=hunter2"]
)
def test_a_mistyped_url_does_not_show_its_password(backtalk, url):
    assert "BACKTALK_REDIS_URL" in refusal(backtalk, url.replace("HOST", f"127.0.0.1:{free_port()}"))


def test_tls(backtalk, tmp_path):
    certify(tmp_path, "store", "-addext subjectAltName=IP:127.0.0.1")
    key, certificate, port = tmp_path / "store.key", tmp_path / "store.crt", free_port()
    files = ("--tls-cert-file", certificate, "--tls-key-file", key)
    tls = ("--tls-port", port, *files, "--tls-auth-clients", "no")
    with RedisServer(tmp_path / "server", *tls, "--requirepass", "hunter2"):
        url = f"rediss://:hunter2@127.0.0.1:{port}"
        assert_it_works(backtalk, f"{url}?ssl_ca_certs={certificate}")
        assert "certificate" in refusal(backtalk, url)


def test_a_bot_on_a_cluster_outlives_a_node(backtalk, start_bot, tmp_path, monkeypatch):
    with RedisCluster(tmp_path, "--appendfsync", "always") as cluster:
        for node in cluster.nodes:
            assert "BACKTALK_REDIS_CLUSTER" in refusal(backtalk, node.url)
        monkeypatch.setenv("BACKTALK_REDIS_URL", cluster.url)
        monkeypatch.setenv("BACKTALK_REDIS_CLUSTER", "true")
        bot, channels = start_bot(), [Channel(key=f"feed:{n}") for n in range(8)]
        for channel in channels:
            bot.ask("!learn on", "mod", channel)
        said = {channel: chatter(200, channel=channel) for channel in channels}
        numbers = bot.post(*(one for some in said.values() for one in some[:100]))
        cluster.nodes[1].kill()
        numbers += bot.post(*(one for some in said.values() for one in some[100:]))
        wait_for(lambda: "Events wait until it is back" in bot.log)
        cluster.nodes[1].start()
        assert all(bot.outcomes(numbers))
        wait_for(cluster.is_up)
        for channel in channels:
            assert stored(channel) == outcome(said[channel])
        assert bot.metric("errors_total") == 0
