"""Speed and size beside the peers, on the same messages."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from shutil import copy
from tempfile import TemporaryDirectory
from typing import NamedTuple

from cobe.brain import Brain

from backtalk import NothingToSayError, counted
from benchmarks import load, peers
from benchmarks.driver import BACKTALK, Driver, driver, run_program
from benchmarks.measuring import Line, Timing, duration, extremes, spread, table, timed, whole, write_corpus

LEARNED = 200_000
LEARNING = "Learning one live message"
MARKOVIFY_BUILD = Path(__file__).with_name("markovify_build.py")


class Row(NamedTuple):
    name: str
    show: Callable[[float], str]
    ours: float
    peer: str = ""
    theirs: float = 0


class Cobe(NamedTuple):
    """It takes minutes to learn the corpus, so each run gets a copy of one brain."""

    file: Path
    learning: Timing


class Inputs(NamedTuple):
    """What to ask, all from messages that were not learned."""

    prompts: list[str]
    seeds: list[str]
    live: list[Line]


def split(lines: Sequence[Line]) -> tuple[Sequence[Line], Sequence[Line]]:
    learned = min(LEARNED, len(lines) * 10 // 11)
    return lines[:learned], lines[learned:]


def inputs(learned: Sequence[Line], later: Sequence[Line]) -> Inputs:
    talk = [line for line in later if line["text"][:1].isalnum()]
    known = {word for line in learned if line["text"][:1].isalnum() for word in line["text"].split()}
    seeds = [word for line in talk for word in line["text"].split() if word in known and word.isalpha()]
    return Inputs(spread([line["text"] for line in talk], 330), spread(seeds, 1_100), talk[:2_200])


async def latencies(bot: Driver, given: Inputs) -> dict[str, Timing]:
    room = await bot.store.room(bot.channel)
    await bot.settle()

    async def raw(seed: str) -> None:
        with suppress(NothingToSayError):  # The word stood only in a code block or a link.
            await room.speaker.raw(seed)

    found = {
        "An answer": await timed(bot.answer, given.prompts),
        "`!say`": await timed(bot.ask, ["!say"] * 330),
        "`!seed WORD`": await timed(bot.ask, [f"!seed {seed}" for seed in given.seeds[:330]]),
        "One raw sentence from a seed": await timed(raw, given.seeds),
    }
    await room.set_learning(True)
    found[LEARNING] = await timed(bot.engine.submit, [bot.event(line) for line in given.live])
    return found


def imports(corpus: Path) -> tuple[Timing, Timing]:
    """Backtalk's and markovify's, each a process that starts with nothing, not even a server."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        ours = run_program(folder, BACKTALK, "import", corpus)
        return ours, run_program(folder, sys.executable, MARKOVIFY_BUILD, corpus, "model.json")


async def markovify_sentences(learned: Sequence[Line]) -> Timing:
    model = peers.markovify_from(learned)
    return await timed(lambda _: model.make_sentence(), range(110))


async def one_run(learned: Sequence[Line], given: Inputs, cobe: Cobe, heap: int) -> list[Row]:
    count = len(learned)
    says = await markovify_sentences(learned)
    async with driver() as bot:
        empty = await bot.memory()
        await bot.teach(learned)
        size = await bot.memory() - empty
        ours = await latencies(bot, given)
        start = await timed(lambda _: bot.cli("say", "--channel", bot.channel.key), range(11))
        importing, building = imports(bot.folder / "corpus.jsonl")
        brain = Brain(str(copy(cobe.file, bot.folder)))
        sentences = await timed(lambda seed: brain.reply(seed, loop_ms=0), given.seeds)
        lessons = await timed(brain.learn, [line["text"] for line in given.live])
    events, _ = await load.throughput(load.with_commands(learned), processes=1, channels=1_000)

    def race(name: str, peer: str, theirs: Timing) -> Row:
        return Row(name, duration, ours[name].median, peer, theirs.median)

    return [
        race("`!say`", "markovify `make_sentence`", says),
        race("One raw sentence from a seed", "cobe `reply(loop_ms=0)`", sentences),
        race(LEARNING, "cobe `learn`", lessons),
        Row(
            "`backtalk import`",
            duration,
            importing.median,
            "markovify reads, builds and saves",
            building.median,
        ),
        Row("", duration, importing.median, "cobe's batch, run once", cobe.learning.median),
        Row("Bytes a message", whole, size / count, "markovify's heap", heap / count),
        Row("", whole, size / count, "cobe's file", cobe.file.stat().st_size / count),
        Row("An answer", duration, ours["An answer"].median),  # cobe's takes as long as it is told to.
        Row("`backtalk say`, from process start", duration, start.median),
        Row("Events a second, one process", whole, events),
    ]


def summary(runs: Sequence[Row]) -> tuple[str, ...]:
    """One row of the table, from the same row of each run."""
    name, show, _, peer, _ = runs[0]
    ours = extremes([row.ours for row in runs], show)
    if not peer:
        return name, ours, "", ""
    theirs, ratios = [row.theirs for row in runs], [row.theirs / row.ours for row in runs]
    return name, ours, f"{peer}: {extremes(theirs, show)}", extremes(ratios, "{:.1f}x".format)


async def run(lines: Sequence[Line], runs: int = 1) -> str:
    learned, later = split(lines)
    given, heap = inputs(learned, later), peers.markovify_heap(learned)
    with TemporaryDirectory() as name:
        _, learning = peers.cobe_from(learned, Path(name))
        cobe = Cobe(Path(name) / "cobe.brain", learning)
        imports(write_corpus(learned[:20_000], Path(name) / "warm-up.jsonl"))
        results = [await one_run(learned, given, cobe, heap) for _ in range(runs)]
    heading = (f"{len(learned):,} messages, {counted(runs, 'run')}", "Backtalk", "Peer", "Ahead by")
    return table(heading, *map(summary, zip(*results, strict=True)))
