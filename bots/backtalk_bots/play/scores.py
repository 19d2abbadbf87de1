"""The scoreboard of `guess`: each player's record, and the bot's."""

from dataclasses import asdict, dataclass

from backtalk import Context, Markdown, User, counted

PLAYER, BLUFFS = "score:", "bluffs"
"""The names in `ctx.data`. The first is followed by a person's id."""
PLACES = 10


@dataclass
class Score:
    name: str = ""
    right: int = 0
    played: int = 0
    streak: int = 0
    """How many in a row they have had right."""


async def add_guess(ctx: Context, player: User, is_right: bool) -> Score:
    """Count a guess, and give the player's new score. None is kept for someone who has opted out."""
    old = Score(**await ctx.data.get(PLAYER + player.id, {}))
    new = Score(player.name, old.right + is_right, old.played + 1, old.streak + 1 if is_right else 0)
    if not await ctx.room.consent.has_opted_out(player.id):
        await ctx.data.set(PLAYER + player.id, asdict(new))
    return new


async def add_bluff(ctx: Context, fooled: int, guesses: int) -> None:
    """Count how a line of the bot's own has done."""
    before = await ctx.data.get(BLUFFS, [0, 0])
    await ctx.data.set(BLUFFS, [before[0] + fooled, before[1] + guesses])


async def erase(ctx: Context, player: User) -> None:
    await ctx.data.delete(PLAYER + player.id)


async def board(ctx: Context) -> Markdown:
    """The best players, the asker if they are further down, and how often the bot has fooled people."""
    stored = await ctx.data.all()
    scores = {
        id: Score(**score)
        for name, score in stored.items()
        if (id := name.removeprefix(PLAYER)) != name and id not in ctx.room.ignored
    }
    ranked = sorted(scores, key=lambda id: (-scores[id].right, scores[id].played, id))
    lines = [
        Markdown("1. **{}**: {}").format(ctx.name_of(User(id=id, name=scores[id].name)), _record(scores[id]))
        for id in ranked[:PLACES]
    ]
    notes = [] if lines else [f"Nobody has a score yet. {ctx.prefix}guess starts a round."]
    if ctx.author.id in ranked[PLACES:]:
        notes.append(f"You are number {ranked.index(ctx.author.id) + 1}: {_record(scores[ctx.author.id])}.")
    fooled, guesses = stored.get(BLUFFS, [0, 0])
    if guesses:
        notes.append(
            f"My own lines have fooled people in {fooled:,} of {counted(guesses, 'attempt')} "
            f"({fooled / guesses:.0%})."
        )
    return Markdown("\n\n").join(Markdown("\n").join(part) for part in (lines, notes) if part)


def _record(score: Score) -> str:
    streak = f", the last {score.streak} in a row" if score.streak > 2 else ""
    return f"{score.right:,} of {score.played:,} right{streak}"
