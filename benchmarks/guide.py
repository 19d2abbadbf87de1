"""What a guided answer costs, beside transformers' beam search. That needs `torch` and `transformers`."""

import resource
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from time import process_time, thread_time

from backtalk.guide import search
from backtalk.guide.guide import DEFAULT_MODEL
from backtalk.guide.reader import ANSWERER, PREAMBLE
from benchmarks import guide_peer
from benchmarks.driver import Driver, driver
from benchmarks.measuring import Line, duration, spread, table

SIZES = (2_000, 200_000)
PROMPTS, PEER_PROMPTS = 30, 10


async def seconds(bot: Driver, prompts: Sequence[str]) -> tuple[float, float]:
    """An answer's CPU time in all, and the part that reads the chain: the event loop's and the server's."""

    async def server() -> float:
        used = await bot.store.connection.call("INFO", "cpu")
        return used["used_cpu_sys"] + used["used_cpu_user"]

    await bot.answer(prompts[0])
    before = process_time(), thread_time(), await server()
    for prompt in prompts:
        await bot.answer(prompt)
    ours, loop, redis = process_time() - before[0], thread_time() - before[1], await server() - before[2]
    return (ours + redis) / len(prompts), (loop + redis) / len(prompts)


def megabytes() -> float:
    """This process's resident memory, on Linux."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


async def run(lines: Sequence[Line]) -> str:
    learned, later = lines[: SIZES[-1]], lines[SIZES[-1] :]
    prompts = spread([line["text"] for line in later if line["text"][:1].isalnum()], PROMPTS)
    rows, totals, memory = [], [], []
    for size in SIZES:
        start = megabytes()
        async with driver(guide="on") as bot:
            await bot.teach(learned[:size])
            room = await bot.store.room(bot.channel)
            await room.guide.load(room.chain)
            total, chain = await seconds(bot, prompts)
            memory.append(megabytes() - start)
            await room.set("guide", "off")
            plain, _ = await seconds(bot, prompts)
        totals.append(total)
        rows.append((f"{len(learned[:size]):,}", *map(duration, (total, chain, plain))))
    texts = [f" {prompt}{ANSWERER}" for prompt in spread(prompts, PEER_PROMPTS)]
    peer = guide_peer.beam_search_seconds(DEFAULT_MODEL, PREAMBLE, texts, search.WIDTH, search.LONGEST)
    return (
        table(("Messages", "A guided answer's CPU", "Of that, reading the chain", "A plain answer's"), *rows)
        + f"\ntransformers takes {duration(peer)}, which is {peer / fmean(totals):.1f} times as long.\n"
        + f"The guide adds {memory[0]:.0f} MB.\n"
    )
