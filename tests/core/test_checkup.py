"""What the doctor makes of a server's own account of its memory and disk."""

import pytest

from backtalk.upkeep.checkup import _disk, _memory


@pytest.mark.parametrize(("used", "verdict"), [(10, "ok"), (97, "warning"), (100, "problem")])
def test_memory(used, verdict):
    [(found, text)] = _memory({"used_memory": used * 2**20, "maxmemory": 100 * 2**20})
    assert (found, f"{used} MB of 100 MB" in text) == (verdict, True)


@pytest.mark.parametrize(
    ("info", "save", "expected"),
    [
        ({"aof_enabled": 1, "aof_last_write_status": "err"}, "", [("problem", "The server cannot write")]),
        (
            {},
            "60 1",
            [("warning", "A crash loses all since"), ("warning", "Erased text stays in its snapshot")],
        ),
    ],
)
def test_disk(info, save, expected):
    for (verdict, text), (right, start) in zip(
        _disk(info, {"save": save}, scrubs=True), expected, strict=True
    ):
        assert (verdict, text[: len(start)]) == (right, start)
