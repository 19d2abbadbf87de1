import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import settings

from backtalk.errors import BacktalkError

pytest.register_assert_rewrite("tests.chatting", "tests.conversations.chat")
pytest_plugins = ["backtalk.testing", "tests.adapters.matrix.synapse", "tests.adapters.xmpp.prosody"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure():
    """Put the Valkey that Backtalk can fetch on PATH, without the `redis-server` that it also poses as."""
    if shutil.which("valkey-server"):
        return
    with suppress(BacktalkError):
        from backtalk.redis.embedded.binary import cached_valkey

        programs = cached_valkey().parent
        links = programs.with_name("valkey-alone")
        links.mkdir(exist_ok=True)
        for program in programs.glob("valkey-*"):
            with suppress(FileExistsError):
                (links / program.name).symlink_to(program)
        os.environ["PATH"] += f"{os.pathsep}{links}"


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped"):
        reporter.write_line(
            "To run the skipped tests too, install Docker Compose and: "
            "apt install chromium openssl prosody redis-server"
        )


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    """No test may reach the developer's own store or accounts, through the environment or a .env file."""
    for name in [name for name in os.environ if name.startswith("BACKTALK_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("BACKTALK_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def bot_plugins():
    return ["backtalk_bots.markov"]


@pytest.fixture
def backtalk():
    """Runs the command line as a user would, in this test's own data folder."""

    def run(*arguments, stdin="", check=True, **variables):
        done = subprocess.run(
            [sys.executable, "-m", "backtalk_bots", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | {name: str(value) for name, value in variables.items()},
            timeout=100,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skipped tests: {report.longrepr}"
    return report
