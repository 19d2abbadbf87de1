"""The chain's scripts. Each is given the room's keys, the layout of bags and the code that reads them."""

from pathlib import Path

from backtalk.chain import indexes
from backtalk.chain.names import MOST_FORMER_NAMES
from backtalk.redis.keys import RoomKeys
from backtalk.redis.scripts import Flags, Script

LUA = Path(__file__).parent / "lua"
CONSTANTS = ("PAGE", "BLOCK", "MODULUS", "PAIR_BAGS", "ID_BAGS", "COUNT", "LABEL")

_KEYS = ", ".join(f"{field} = KEYS[{place}]" for place, field in enumerate(RoomKeys._fields, 1))
_INDEXES = ", ".join(
    f'{name} = {{key = key.{name}, letter = "{letter.decode()}", width = {width}}}'
    for name, letter, width, _ in indexes.INDEXES
)
LAYOUT = "\n".join(
    [
        f"local key = {{{_KEYS}}}",
        f"local indexes = {{{_INDEXES}}}",
        *(f"local {constant} = {getattr(indexes, constant)}" for constant in CONSTANTS),
        f"local MOST_FORMER_NAMES = {MOST_FORMER_NAMES}",
    ]
)


def chain_script(*files: Path, flags: Flags = "no-writes") -> Script:
    return Script(LAYOUT, LUA / "bags.lua", *files, flags=flags)


LOOKUP, BAG_WRITES, BACKLOG = LUA / "lookup.lua", LUA / "bag_writes.lua", LUA / "backlog.lua"

WRITE = (BAG_WRITES, LOOKUP, BACKLOG, LUA / "marks.lua", LUA / "names.lua", LUA / "write.lua")

LEARN = chain_script(*WRITE, flags="")
UNLEARN = chain_script(*WRITE, flags="allow-oom")
EXTENT = chain_script(BACKLOG, LUA / "extent.lua")
WORDS = chain_script(LUA / "words.lua")
CATCH_UP = chain_script(BAG_WRITES, BACKLOG, LUA / "catch_up.lua", flags="allow-oom")
FIND = chain_script(LOOKUP, LUA / "find.lua")
ONWARD = chain_script(LUA / "onward.lua")
READ = chain_script(LUA / "read.lua")
FIELDS = chain_script(LUA / "fields.lua")
SKIM = chain_script(LUA / "skim.lua")
DRAW = chain_script(LOOKUP, LUA / "draw.lua")
WALK = chain_script(LOOKUP, LUA / "walk.lua")
AMEND = chain_script(LUA / "amend.lua", flags="allow-oom")
