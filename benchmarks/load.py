"""Many channels at once, through one process and through two, and the embedded server's start."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time

from backtalk import Channel, Config, Store
from backtalk.redis.embedded import EmbeddedServer
from backtalk_bots.cli import running
from benchmarks.driver import Driver, driver
from benchmarks.measuring import Line, Timing, table

EVENTS = 40_000
IN_FLIGHT = 200
"""So many events wait at a time. They go round the channels, so that hardly any are learned in a batch."""
COMMANDS = ("!say", "!seed the", "!stats", "!say")


def with_commands(lines: Sequence[Line]) -> list[Line]:
    """One message in 20 becomes a command. Each process of two gets its share of them."""
    return [
        line | {"text": COMMANDS[at // 20 % 4]} if at % 40 in (19, 38) else line
        for at, line in enumerate(lines[:EVENTS])
    ]


async def chatter(
    bot: Driver, lines: Sequence[Line], channels: range, start: float = 0
) -> tuple[float, float]:
    """When some chat began and ended."""
    places = [Channel(key=f"test:{number}") for number in channels]
    for channel in places:
        await (await bot.store.room(channel)).set_learning(True)
    events = [bot.event(line, places[at * 7 // 6 % len(places)]) for at, line in enumerate(lines)]
    await asyncio.sleep(start - time())
    began = time()
    room = asyncio.Semaphore(IN_FLIGHT)
    for event in events:
        await room.acquire()
        bot.engine.submit(event).add_done_callback(lambda _: room.release())
    await bot.engine.idle()
    return began, time()


def chatter_apart(folder: Path, lines: Sequence[Line], channels: range, start: float) -> tuple[float, float]:
    async def main() -> None:
        async with await Store.open(Config.model_construct(data_dir=folder)) as store:
            spans.append(await chatter(Driver(store), lines, channels, start))

    spans: list[tuple[float, float]] = []
    running.collect_garbage_seldom()
    running.run(main())
    return spans[0]


async def throughput(lines: Sequence[Line], processes: int, channels: int) -> tuple[float, float]:
    """Events a second, and the bytes that a channel then takes."""
    async with driver() as bot:
        empty, start = await bot.memory(), time() + 4
        with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
            shares = [(lines[one::processes], range(one, channels, processes)) for one in range(processes)]
            jobs = [pool.submit(chatter_apart, bot.folder, *share, start) for share in shares]
            began, ended = zip(*[job.result() for job in jobs], strict=True)
        return len(lines) / (max(ended) - min(began)), (await bot.memory() - empty) / channels


async def server_start(folder: Path) -> Timing:
    timing, server = Timing(), EmbeddedServer(folder)
    for _ in range(5):
        with timing.lap():
            await server.attach()
        await server.detach()
    return timing


async def run(lines: Sequence[Line]) -> str:
    rows = []
    for name, events, processes, channels in (
        ("1,000 channels, one process", with_commands(lines), 1, 1_000),
        ("The same without commands", lines[:EVENTS], 1, 1_000),
        ("1,000 channels, two processes", with_commands(lines), 2, 1_000),
        ("10,000 channels, one process", with_commands(lines), 1, 10_000),
    ):
        rate, size = await throughput(events, processes, channels)
        rows.append((name, f"{rate:,.0f} events a second; {size / 1000:,.1f} KB a channel"))
    with TemporaryDirectory() as name:
        rows.append(("The embedded server's start, empty", await server_start(Path(name))))
        async with driver(Path(name)) as bot:
            await bot.teach(lines[:200_000])
        rows.append((f"The same with {len(lines[:200_000]):,} messages", await server_start(Path(name))))
    return table((f"{EVENTS:,} events, 1 in 20 a command", ""), *rows)
