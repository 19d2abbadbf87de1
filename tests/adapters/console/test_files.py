"""The terminal saves the bot's files."""

from pathlib import Path

import pytest

from backtalk import BacktalkError, File
from backtalk_adapters.console.saving import save


def test_nothing_is_overwritten_or_written_through_a_link():
    Path("notes.txt").write_text("mine")
    Path("notes-2.txt").symlink_to("elsewhere.txt")
    saved = save(File("../notes.txt", "the bot's"))
    assert (saved, saved.read_text()) == (Path.cwd() / "notes-3.txt", "the bot's")
    assert saved.stat().st_mode & 0o077 == 0
    assert Path("notes.txt").read_text() == "mine"
    assert not Path("elsewhere.txt").exists()


def test_a_failure_is_one_sentence(tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    with pytest.raises(BacktalkError, match=r"^I could not save a\.txt in this folder: No such file"):
        save(File("a.txt", ""))
