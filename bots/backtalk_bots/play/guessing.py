"""`guess`: real or bot? A round shows a line, takes people's guesses, and then edits in the answer.

The store holds only the ids of the messages behind the line. Its text stays in memory, for the round.
"""

import asyncio
from datetime import timedelta
from weakref import WeakKeyDictionary, WeakValueDictionary

from pydantic import BaseModel

from backtalk import (
    BacktalkError,
    Bot,
    Chosen,
    Context,
    Corpus,
    Deleted,
    Forgotten,
    Markdown,
    Message,
    Source,
    User,
    command,
    counted,
    listen,
    timer,
)
from backtalk_bots.markov.talk import check_taught
from backtalk_bots.play import scores
from backtalk_bots.play.riddles import find_riddle

REAL, BOT = "Real", "Bot"
OPEN_FOR = timedelta(seconds=30)
CHECK_EVERY = timedelta(seconds=3)
"""How soon a line is taken down once it is erased or blocked."""
RETRY_SECONDS = 120
TAKEN_DOWN = Markdown("**Real or bot?** I have taken this line down, so the round does not count.")
MOST_SEEN = 200
"""A real line is not used again for this many real lines, since only a real one could come twice."""
MOST_NAMED = 15

ROUND, SEEN, GUESS = "round", "seen", "guess:"
"""The names in `ctx.data`. The last is followed by a person's id."""

_lines: WeakKeyDictionary[Bot, dict[str, str]] = WeakKeyDictionary()
"""The line that is on show, by channel key."""
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


class Round(BaseModel):
    post: str
    is_real: bool
    sources: tuple[Source, ...]
    ends: float


@command(overridable=True, bare="start", timeout=30)
async def guess(ctx: Context) -> None:
    """Play real or bot: did someone here say this line, or did I make it up?"""
    corpus = await _quotable(ctx)
    await check_taught(ctx)
    if not corpus:
        raise BacktalkError("This game quotes real messages, so play it in the channel that I talk from.")
    async with _turn(ctx):
        if await _open_round(ctx) and await watch_round.is_set(ctx, ROUND):
            raise BacktalkError("A round is still open. Its answer comes in a moment.")
        await _clear(ctx)
        seen = await ctx.data.get(SEEN, [])
        line, is_real = await find_riddle(ctx, corpus, set(seen))
        # A full store refuses this write, and had better do so before the line is on show.
        await ctx.data.set(SEEN, [*seen, *[line.sources[0].id] * is_real][-MOST_SEEN:])
        question = Markdown("**Real or bot?** You have {} seconds.\n“{}”").format(OPEN_FOR.seconds, line)
        if post := await ctx.reply(question, choices=[REAL, BOT], sources=line.sources):
            ends = (ctx.now + OPEN_FOR).timestamp()
            round = Round(post=post, is_real=is_real, sources=line.sources, ends=ends)
            _on_show(ctx)[ctx.channel.key] = line
            await ctx.data.set(ROUND, round.model_dump())
            await watch_round.start(ctx, every=CHECK_EVERY, key=ROUND, shared=True)


@guess.subcommand
async def top(ctx: Context) -> Markdown:
    """Show who guesses best, and how often I have fooled people."""
    return await scores.board(ctx)


@listen
async def note_guess(ctx: Context, chosen: Chosen) -> None:
    async with _turn(ctx):
        round = await _open_round(ctx)
        if not round or round.post != chosen.message_id:
            return
        await ctx.data.set(GUESS + chosen.author.id, {"name": chosen.author.name, "choice": chosen.choice})
    if chosen.choice and ctx.adapter.local:  # There is nobody else to wait for.
        await _review(ctx, early=True)


@timer
async def watch_round(ctx: Context) -> None:
    await _review(ctx)


@listen(when=lambda ctx: ctx.channel.key in _on_show(ctx))
async def drop_round(ctx: Context, deleted: Deleted) -> None:
    """End a round whose post was deleted, since an edit could bring its line back."""
    async with _turn(ctx):
        if (round := await _open_round(ctx)) and round.post in deleted.ids:
            await _clear(ctx)


@listen
async def erase_player(ctx: Context, forgotten: Forgotten) -> None:
    async with _turn(ctx):
        await ctx.data.delete(GUESS + forgotten.user.id)
        await scores.erase(ctx, forgotten.user)


async def _quotable(ctx: Context) -> Corpus | None:
    """A channel is shared only to be remixed, so it is quoted elsewhere only if anyone can read it anyway."""
    corpora = await ctx.room.corpora()
    public = await ctx.adapter.public_channels(ctx.channel.server) if ctx.room.other_sources else []
    allowed = {one.key for one in (ctx.channel, *public)}
    return next((corpus for corpus in corpora if corpus.channel.key in allowed), None)


async def _review(ctx: Context, early: bool = False) -> None:
    """End the round if its time is up, or if its line may no longer be shown."""
    async with _turn(ctx):
        if not (round := await _open_round(ctx)):
            return await _clear(ctx)
        line = _on_show(ctx).get(ctx.channel.key, "")  # A restart loses it.
        if not (origins := await _origins(ctx, round, line)):
            return await _take_down(ctx, round)
        if not early and ctx.now.timestamp() < round.ends:
            return None
        guesses = await _guesses(ctx)
        await _clear(ctx)
        results = await _scored(ctx, round, guesses)
    shown = Markdown("**Real or bot?**\n“{}”\n").format(line) if line else Markdown()
    return await ctx.edit(round.post, shown + _answer(round, origins) + "\n" + results, close=True)


async def _take_down(ctx: Context, round: Round) -> None:
    """Edit the line away. If the platform refuses, the round stays for a while, so the timer tries again."""
    try:
        await ctx.edit(round.post, TAKEN_DOWN, close=True)
    except BacktalkError:
        if ctx.now.timestamp() < round.ends + RETRY_SECONDS:
            raise
    await _clear(ctx)


async def _origins(ctx: Context, round: Round, line: str) -> list[Message] | None:
    """The messages behind the line, if it may still be shown."""
    if not ctx.room.settings.talk:
        return None
    for corpus in await ctx.room.corpora():
        if origins := await corpus.origins(round.sources):
            texts = [line] if line else [message.text for message in origins]
            return None if any(map(ctx.room.unsayable.found_in, texts)) else origins
    return None


def _answer(round: Round, origins: list[Message]) -> Markdown:
    if round.is_real:
        return Markdown("**Real!** Someone did say that.")
    return Markdown("**Bot!** I made that out of {}.").format(counted(len(origins), "message"))


async def _scored(ctx: Context, round: Round, guesses: dict[User, str]) -> str:
    """Add a round to the scores, and say who was right."""
    right: list[str] = []
    wrong: list[str] = []
    for player, choice in guesses.items():
        is_right = (choice == REAL) == round.is_real
        streak = (await scores.add_guess(ctx, player, is_right)).streak
        (right if is_right else wrong).append(ctx.name_of(player) + f" ({streak} in a row)" * (streak > 2))
    if guesses and not round.is_real:
        await scores.add_bluff(ctx, len(wrong), len(guesses))
    groups = {"Right": right, "Wrong" if round.is_real else "Fooled": wrong}
    return (
        " ".join(f"{title}: {_listed(names)}." for title, names in groups.items() if names)
        or "Nobody guessed."
    )


def _listed(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(sorted(names, key=str.casefold)[:MOST_NAMED]) + f" and {more:,} more" * (more > 0)


async def _guesses(ctx: Context) -> dict[User, str]:
    return {
        User(id=id, name=stored["name"]): stored["choice"]
        for name, stored in (await ctx.data.all()).items()
        if (id := name.removeprefix(GUESS)) != name and stored["choice"] and id not in ctx.room.ignored
    }


async def _open_round(ctx: Context) -> Round | None:
    stored = await ctx.data.get(ROUND)
    return Round.model_validate(stored) if stored else None


async def _clear(ctx: Context) -> None:
    """Drop all that is held of the channel's round."""
    _on_show(ctx).pop(ctx.channel.key, None)
    for name in await ctx.data.all():
        if name == ROUND or name.startswith(GUESS):
            await ctx.data.delete(name)
    await watch_round.cancel(ctx, ROUND)


def _on_show(ctx: Context) -> dict[str, str]:
    return _lines.setdefault(ctx.bot, {})


def _turn(ctx: Context) -> asyncio.Lock:
    return _turns.setdefault(ctx.channel.key, asyncio.Lock())
