"""Metrics, the health check and the log of a real bot process."""

import socket

import pytest

from tests.operations.chat import chatter, deletion
from tests.servers import wait_for


def test_metrics_count_what_happens_and_name_nobody(start_bot):
    bot = start_bot()
    bot.ask("!learn on", "mod")
    said = chatter(20, by="annabel")
    bot.deliver(*said, deletion(said[0]))
    bot.ask("!say")
    assert bot.metric("events_total", kind="Message") == 22
    assert bot.metric("events_total", kind="Deleted") == 1
    assert bot.metric("learned_messages_total") == 20
    wait_for(lambda: bot.metric("reply_seconds_count") == 2)
    assert (bot.metric("store_up"), bot.metric("platform_up"), bot.metric("errors_total")) == (1, 1, 0)
    assert not any(word in bot.get("/metrics")[1] for word in ("heron", "annabel", "general"))


def test_health_follows_the_platform(start_bot):
    bot = start_bot()
    assert bot.get("/health") == (200, "ok")
    bot.write("Disconnect")
    bot.post()
    assert bot.get("/health") == (503, "The platform is not connected.")


def test_an_adapters_fault_ends_the_process_without_quoting_anything(start_bot):
    bot = start_bot()
    bot.write("Crash", "a private remark")
    assert bot.wait() == 1
    assert "RuntimeError" in bot.log
    assert "private remark" not in bot.log


@pytest.mark.usefixtures("feed_installed")
def test_a_taken_metrics_port_is_one_sentence(backtalk):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = backtalk(
            "feed", check=False, BACKTALK_FEED_USER="bot", BACKTALK_FEED_TOKEN="x", BACKTALK_METRICS_PORT=port
        )
    assert done.returncode == 1
    assert done.stderr.startswith(f"Cannot serve metrics on 127.0.0.1:{port}")
