"""The Lua scripts, each put together from the files in `lua/` and the constants of the format."""

from functools import cache
from pathlib import Path

from backtalk.chain import indexes
from backtalk.store.connection import SLOW_LOG_PADDING, Script
from backtalk.store.keys import RoomKeys

FOLDER = Path(__file__).parent / "lua"
CONSTANTS = ("PAGE", "BLOCK", "MODULUS", "PAIR_BAGS", "ID_BAGS")
LIBRARIES = {
    "write": ("bags", "bag_writes", "lookup"),
    "find": ("bags", "lookup"),
    "read": ("bags",),
    "walk": ("bags", "lookup"),
}


@cache
def script(name: str, flags: str = "") -> Script:
    """Redis refuses a script without flags when it is out of memory, before it has written anything."""
    keys = ", ".join(f"{field} = KEYS[{place}]" for place, field in enumerate(RoomKeys._fields, 1))
    lines = [
        f"#!lua flags={flags}",
        f"local key = {{{keys}}}",
        f"local request = cmsgpack.unpack(ARGV[1]:sub({len(SLOW_LOG_PADDING) + 1}))",
        *(f"local {constant} = {getattr(indexes, constant)}" for constant in CONSTANTS),
        *((FOLDER / f"{part}.lua").read_text("utf-8") for part in (*LIBRARIES.get(name, ()), name)),
    ]
    return Script("\n".join(lines))
