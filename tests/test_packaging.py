"""Backtalk works once installed, away from the checkout, in each way that people install it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PINS = ROOT / "requirements"

pytestmark = pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH")


@pytest.fixture
def run(tmp_path):
    """Runs a command in an empty folder, with none of the checkout's environment."""
    inherited = ("BACKTALK_", "PYTHON", "VIRTUAL_ENV")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(inherited)}
    environment["BACKTALK_DATA_DIR"] = str(tmp_path / "data")

    def run(*command, typed=""):
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, input=typed, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def assert_the_demo_talks(run):
    answers = run("venv/bin/backtalk", "chat", "--demo", typed="!say\n" * 5).splitlines()
    assert len(answers) == 5
    assert len(set(answers)) > 1  # A refusal would be the same each time.
    assert "quick brown fox" in run("venv/bin/backtalk", "chat", typed="The quick brown fox\n!seed brown\n")


def install(run, package):
    run("uv", "venv", "--python", sys.executable, "venv")
    run("uv", "pip", "install", "--python", "venv", "--constraints", PINS / "ci.txt", package)


def test_a_wheel_built_from_the_source_archive(run, tmp_path):
    run("uv", "build", "--out-dir", "dist", ROOT)
    (wheel,) = tmp_path.glob("dist/*.whl")
    install(run, wheel)
    assert_the_demo_talks(run)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_git_url(run):
    install(run, f"git+{ROOT.as_uri()}")
    assert_the_demo_talks(run)
