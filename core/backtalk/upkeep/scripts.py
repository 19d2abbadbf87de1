"""Running the Lua scripts in `lua/`, each after the chain's own code for bags."""

from functools import cache
from pathlib import Path
from typing import Any

import msgpack

from backtalk.chain import scripts
from backtalk.chain.chain import Chain
from backtalk.store.connection import Script


async def run(chain: Chain, name: str, request: object, flags: str = "no-writes") -> Any:
    packed = msgpack.packb(request, use_bin_type=False)
    return await chain.connection.run(_script(name, flags), chain.keys, packed)


@cache
def _script(name: str, flags: str) -> Script:
    parts = (scripts.FOLDER / "bag_writes.lua", Path(__file__).parent / "lua" / f"{name}.lua")
    return Script("\n".join([scripts.script("bags", flags).source, *(p.read_text("utf-8") for p in parts)]))
