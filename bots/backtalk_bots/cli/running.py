"""Running a subcommand's body: an event loop, an open store, and a clean stop."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVarTuple

if TYPE_CHECKING:
    from backtalk.store import Store

Arguments = TypeVarTuple("Arguments")


def collect_garbage_seldom() -> None:
    gc.set_threshold(200_000)  # Starting up and learning both make many objects and few cycles.


def run(main: Coroutine[Any, Any, None]) -> None:
    if sys.platform == "win32":
        from asyncio import run as run_loop
    else:
        from uvloop import run as run_loop
    run_loop(main)


def with_store(body: Callable[[Store, *Arguments], Awaitable[None]], *arguments: *Arguments) -> None:
    """Run the operator's command, once any unfinished erasure is finished."""
    from backtalk.store import Store

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Loading numpy would start threads that only spin.

    async def main() -> None:
        async with await Store.open(terminal=True) as store:
            await store.jobs.do_due()
            await body(store, *arguments)

    run(main())
