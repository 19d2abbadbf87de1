"""Every command as the channel grows, and a plot of the latencies."""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from subprocess import check_output
from tempfile import TemporaryDirectory
from time import perf_counter

from backtalk import Deleted
from benchmarks import speed
from benchmarks.driver import BACKTALK, Driver, driver, run_program, variables
from benchmarks.measuring import Line, Timing, duration, spread, table, timed

SIZES = (1_000, 20_000, 200_000, 1_000_000)
PLOT = Path("latency.svg")
PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def grown(lines: Sequence[Line], size: int) -> list[Line]:
    """The corpus, repeated if need be. A quarter becomes one author's, and a twentieth another's."""

    def endless() -> Iterator[Line]:
        for lap in count():
            for place, line in enumerate(lines):
                author = "chatty" if place % 4 == 0 else "leaver" if place % 20 == 1 else line["author"]
                yield line | {"id": f"{line['id']}{lap or ''}-", "author": author}

    return list(islice(endless(), size))


async def erasure(bot: Driver, command: str) -> str:
    """The time from a command to its last answer, with `!confirm` if it asks for one."""
    room = await bot.store.room(bot.channel)
    before, start = await room.chain.size(), perf_counter()
    await bot.confirmed(command)
    seconds = perf_counter() - start
    return f"{duration(seconds)} for {before - await room.chain.size():,}"


async def measure(bot: Driver, lines: Sequence[Line], given: speed.Inputs) -> dict[str, object]:
    key = bot.channel.key
    gc.freeze()  # Collecting the benchmark's own million lines would show up as the bot's pauses.
    empty = await bot.memory()
    await bot.log_slow_commands()
    row: dict[str, object] = {"`backtalk import`": await bot.teach(lines)}
    row["Longest Redis command in it"] = duration(await bot.longest_command())
    row["Memory a message"] = f"{(await bot.memory() - empty) / len(lines):,.0f} bytes"
    row |= await speed.latencies(bot, given)
    room = await bot.store.room(bot.channel)
    await room.set("mimic", "all")
    row["`!mimic`, an author of a quarter"] = await timed(bot.ask, ["!mimic chatty"] * 55)
    row["`!stats`"] = await timed(bot.ask, ["!stats"] * 55)
    row["`backtalk export`"] = bot.cli("export", "--channel", key)
    row["`backtalk backup`"] = bot.cli("backup", bot.folder / "backup")
    with TemporaryDirectory() as name:
        row["`backtalk restore`"] = run_program(Path(name), BACKTALK, "restore", bot.folder / "backup")
    deletes = [Deleted(channel=bot.channel, ids=(line["id"],)) for line in spread(lines[2::4], 220)]
    row["One delete, old or new"] = await timed(bot.engine.submit, deletes)
    await room.set("keep", str(await room.chain.size()))
    full = [bot.event(line) for line in given.live[:550]]
    row["Learning at the `keep` limit"] = await timed(bot.engine.submit, full)
    word = sorted(given.seeds, key=len)[len(given.seeds) * 9 // 10]
    for command in ("!forget last 10m", "!forget user leaver", f"!forget word {word}", "!forget"):
        await bot.settle()
        row[f"`{' '.join(command.split()[:2])}`"] = await erasure(bot, command)
    row["Longest Redis command after import"] = duration(await bot.longest_command())
    return row


def import_memory(bot: Driver) -> str:
    """The peak of a second process that imports the same file, beside a server that is not its child."""
    command = [BACKTALK, "import", bot.folder / "corpus.jsonl"]
    kilobytes = check_output(
        [sys.executable, "-c", PEAK_MEMORY, *command], env=variables(bot.folder), cwd=bot.folder
    )
    return f"{int(kilobytes) / (1024 if os.uname().sysname == 'Linux' else 1024**2):,.0f} MB"


def plot(columns: dict[int, dict[str, object]]) -> None:
    from matplotlib import pyplot

    pyplot.rcParams |= {"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}
    figure, axes = pyplot.subplots(figsize=(8, 4), layout="constrained")
    for name in (
        "An answer",
        "`!say`",
        "One delete, old or new",
        "One raw sentence from a seed",
        speed.LEARNING,
    ):
        timings = [row[name] for row in columns.values()]
        medians = [timing.median * 1000 for timing in timings if isinstance(timing, Timing)]
        axes.loglog(list(columns), medians, marker="o", label=name.replace("`", ""))
    axes.set(xlabel="Messages in the channel", ylabel="Median latency (ms)", ylim=(0.05, 20))
    axes.set_xticks(list(columns), [f"{size:,}" for size in columns])
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


async def run(lines: Sequence[Line]) -> str:
    learned, later = speed.split(lines)
    columns = {}
    for size in SIZES:
        async with driver() as bot:
            columns[size] = await measure(bot, grown(learned, size), speed.inputs(learned[:size], later))
            columns[size]["Import's own peak memory"] = import_memory(bot)
    plot(columns)
    rows = [(name, *(column[name] for column in columns.values())) for name in columns[SIZES[0]]]
    return table(("Messages in the channel", *(f"{size:,}" for size in SIZES)), *rows)
