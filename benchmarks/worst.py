"""What each command costs in the most awkward channels, and how long it keeps everyone else waiting."""

import asyncio
from collections.abc import Awaitable, Iterable, Sequence
from random import Random
from time import perf_counter, thread_time
from typing import NamedTuple

from backtalk import Channel, User
from backtalk.room import LONGEST_LIST
from backtalk.text.tokens import split
from benchmarks import odd_channels
from benchmarks.driver import Driver, driver
from benchmarks.measuring import Line, table
from benchmarks.odd_channels import ACCENTS, OddChannel

GENERATED = 40
SERVER_CHANNELS, SERVER_WORDS = 500, 1_000
TICK = 0.001


class Cost(NamedTuple):
    """In seconds. The last two are the longest single holds."""

    time: float
    loop: float
    redis: float

    def __str__(self) -> str:
        return " / ".join(f"{seconds * 1000:,.0f}" for seconds in self)


async def cost_of(bot: Driver, work: Awaitable[object]) -> Cost:
    """A hold of the event loop is counted in processor time, so that other programs do not add to it."""
    holds = [0.0]
    await bot.longest_command()
    task, start = asyncio.ensure_future(work), perf_counter()
    while not task.done():
        before = thread_time()
        await asyncio.wait([task], timeout=TICK)
        holds.append(thread_time() - before)
    seconds = perf_counter() - start
    task.result()
    return Cost(seconds, max(holds), await bot.longest_command())


async def measure(bot: Driver, odd: OddChannel, rng: Random) -> dict[str, Cost]:
    lines = [
        {"author": f"user{n % odd.authors}", "name": odd.names(rng), "text": odd.text(rng)}
        for n in range(odd.size)
    ]
    bot.channel = Channel(key=f"test:{rng.getrandbits(32)}")
    room = await bot.store.room(bot.channel)
    await room.set_learning(True)
    await room.set("mimic", "all")
    history = list(map(bot.event, lines))
    live = [bot.event(lines[0] | {"text": odd.text(rng)}) for _ in range(2)]
    word = next(iter(split(lines[0]["text"])[0]), "a")[:10]
    costs = {}

    async def note(name: str, work: Awaitable[object]) -> None:
        costs[name] = await cost_of(bot, work)

    await note("Backfill, in all", room.learn(history, archive=True))
    await bot.settle()
    await note("Learning", bot.deliver(live[0]))
    await note("An edit", bot.change(live[0], odd.text(rng)))
    await note("A delete", bot.delete(history[odd.size // 2]))
    for command in ("!stats", "!say", f"!seed {word}", "!mimic user0"):
        await note(f"`{command.split()[0]}`", bot.ask(command))
    await note("`!seed`, unknown", bot.ask("!seed qzxwvk"))
    await note("An answer", bot.ask(odd.text(rng), addressed=True))
    await room.set("keep", str(max(await room.size(), 100)))
    await note("At the `keep` limit", bot.deliver(live[1]))
    for command in (f"!forget word {word}", "!forget last 1d"):
        await note(f"`{' '.join(command.split()[:2])}`, counting", bot.ask(command))
    await note("`!forget user`, in all", bot.confirmed("!forget user user0"))
    await note("`!forget`", bot.confirmed("!forget"))
    return costs


async def block_across_server(bot: Driver) -> Cost:
    channels = [Channel(key=f"test:hall{n}", server="crowd") for n in range(SERVER_CHANNELS)]
    for channel in channels:
        await (room := await bot.store.room(channel)).set_learning(True)
    await room.block(*(f"word{n}" for n in range(SERVER_WORDS - 1)), server=True)
    bot.channel = channels[0]
    return await cost_of(bot, bot.ask("!block rhubarb server"))


async def with_full_lists(bot: Driver, rng: Random) -> Cost:
    """The worst of some awkward things to type, where each of some awkward lists is full."""
    talk = odd_channels.drawn(odd_channels.SHORT_WORDS[:12])
    costs = []
    for entry in odd_channels.ENTRIES:
        bot.channel = Channel(key=f"test:{rng.getrandbits(32)}")
        await (room := await bot.store.room(bot.channel)).set_learning(True)
        await room.block(*(entry(rng) for _ in range(LONGEST_LIST)))
        await room.ignore(*(User(id=f"user{n}", name=f"a {n}") for n in range(LONGEST_LIST)))
        unlisted = ",".join(f"z{n}" for n in range(700))
        typed = (talk(rng), "a" * 4_000, "!say", "!ignore", f"!unblock {unlisted}", f"!mimic a {ACCENTS}")
        costs += [await cost_of(bot, bot.ask(text)) for text in typed]
    return worst_of(costs)


def worst_of(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(max, zip(*costs, strict=True)))


async def run(_: Sequence[Line], generated: int = GENERATED) -> str:
    rng = Random(0)
    async with driver() as bot:
        await bot.log_slow_commands()
        columns = {odd.name: await measure(bot, odd, rng) for odd in odd_channels.KNOWN}
        found = {odd.name: await measure(bot, odd, rng) for odd in odd_channels.generated(generated, rng)}
        blocking, listing = await block_across_server(bot), await with_full_lists(bot, rng)
    commands = list(next(iter(columns.values())))
    rows = [(name, *costs.values()) for name, costs in columns.items()]
    worst = [worst_of(costs[one] for costs in found.values()) for one in commands]
    stalling = max(found, key=lambda name: max(max(cost[1:]) for cost in found[name].values()))
    return (
        table(
            ("ms: time / loop held / Redis held", *commands),
            *rows,
            (f"Worst of {generated} generated", *worst),
        )
        + f"\nThe generated channel with the longest hold repeats {stalling}.\n"
        + f"\n`!block WORD server`, at {SERVER_WORDS:,} words and {SERVER_CHANNELS} channels: {blocking}\n"
        + f"\nWith full lists of blocked words and ignored people: {listing}\n"
    )
