"""Speed and size beside the peers, on the same messages."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from backtalk import NothingToSayError
from benchmarks import peers
from benchmarks.driver import Driver, driver
from benchmarks.measuring import Line, Timing, spread, table, timed

LEARNED = 200_000
IMPORTS = 3
LEARNING = "Learning one live message"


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


async def run(lines: Sequence[Line]) -> str:
    learned, later = split(lines)
    given = inputs(learned, later)
    imports, builds = Timing(), Timing()
    for attempt in range(IMPORTS):
        async with driver() as bot:
            model = None
            model, build = peers.markovify_from(learned, bot.folder)
            builds.seconds += build.seconds
            empty = await bot.memory()
            imports.seconds += (await bot.teach(learned)).seconds
            if attempt < IMPORTS - 1:
                continue
            size = (await bot.memory() - empty) / len(learned)
            says = await timed(lambda _, model=model: model.make_sentence(), range(110))
            model = None  # Or the garbage collector would spend others' time on it.
            ours = await latencies(bot, given)
            start = await timed(lambda _, bot=bot: bot.cli("say", "--channel", bot.channel.key), range(22))
            brain, batch = peers.cobe_from(learned, bot.folder)
            on_disk = (bot.folder / "cobe.brain").stat().st_size / len(learned)
            answers = await timed(brain.reply, given.prompts[:33])
            sentences = await timed(lambda seed, brain=brain: brain.reply(seed, loop_ms=0), given.seeds)
            lessons = await timed(brain.learn, [line["text"] for line in given.live])
    heap = peers.markovify_heap(learned) / len(learned)

    def race(name: str, peer: str, theirs: Timing) -> tuple[object, ...]:
        return name, ours[name], f"{peer}: {theirs}", f"{theirs.median / ours[name].median:.1f}x"

    def rate(timing: Timing) -> str:
        return f"{len(learned) / timing.median:,.0f} a second"

    return table(
        (f"{len(learned):,} messages", "Backtalk", "Peer", "Ahead by"),
        race("An answer", "cobe `reply`", answers),
        race("`!say`", "markovify `make_sentence`", says),
        race("One raw sentence from a seed", "cobe `reply(loop_ms=0)`", sentences),
        race(LEARNING, "cobe `learn`", lessons),
        (
            "`backtalk import`",
            rate(imports),
            f"cobe's batch: {rate(batch)}",
            f"{batch.median / imports.median:.1f}x",
        ),
        ("", "", f"markovify's build and save: {rate(builds)}", f"{builds.median / imports.median:.1f}x"),
        ("Memory a message", f"{size:,.0f} bytes", f"markovify's heap: {heap:,.0f}", f"{heap / size:.1f}x"),
        ("", "", f"cobe's file: {on_disk:,.0f}", f"{on_disk / size:.1f}x"),
        ("`backtalk say`, from process start", start, "", ""),
    )
