"""The scripts that copy, inspect and rebuild a chain."""

from pathlib import Path

from backtalk.chain.scripts import BAG_WRITES, chain_script

LUA = Path(__file__).parent / "lua"

TAIL = chain_script(LUA / "tail.lua")
INSPECT = chain_script(LUA / "inspect.lua")
ADVANCE = chain_script(LUA / "advance.lua", flags="allow-oom")
REBUILD = chain_script(BAG_WRITES, LUA / "rebuild.lua", flags="allow-oom")
