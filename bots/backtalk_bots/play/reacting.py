"""Reacting to a message with the emoji that people here use about such things."""

from collections import Counter
from math import log

import regex

from backtalk import Context, Corpus, Message, listen
from backtalk_bots.markov.talk import may_reply
from backtalk_bots.markov.unasked import is_hushed, percentage_setting

REACTIONS = percentage_setting(
    "reactions", "How often I react with an emoji that people here use about such things.", overridable=True
)

EMOJI = regex.compile(r"(?=\p{Emoji_Presentation}|\p{Extended_Pictographic}[\ufe0f\p{EMod}])\X|<a?:\w+:\d+>")
"""What can be a reaction: a picture, or a custom emoji. A keycap is left out, as it could count as a vote."""
RELATED = 60
FEWEST_USES = 2
LEAST_SURPRISE = 4
"""How far an emoji must beat chance, as a log-likelihood ratio."""


def _may_react(ctx: Context) -> bool:
    return bool(ctx.room.settings[REACTIONS] and ctx.text and not ctx.addressed and may_reply(ctx))


@listen(when=lambda ctx: _may_react(ctx) and ctx.bot.chance(ctx.room.settings[REACTIONS]))
async def react(ctx: Context, message: Message) -> None:
    if not _may_react(ctx) or await is_hushed(ctx):
        return
    if emoji := await fitting_emoji(ctx.room.corpus, ctx.text, message.id):
        await ctx.react(emoji)


async def fitting_emoji(corpus: Corpus, text: str, message_id: str = "") -> str:
    """The emoji that messages on a text's subject use most beyond chance, or nothing if none stands out."""
    related = [one.text for one in await corpus.related(text, RELATED) if one.id != message_id]
    uses = Counter(emoji for other in dict.fromkeys(related) for emoji in dict.fromkeys(EMOJI.findall(other)))
    surprises = {}
    for emoji, times in uses.most_common(5):
        if times >= FEWEST_USES and (known := await corpus.words(emoji)):
            expected = known[0].share * len(related)
            surprises[emoji] = times * log(times / expected) - (times - expected) if times > expected else 0
    best = max(surprises, key=surprises.__getitem__, default="")
    return best if best and surprises[best] >= LEAST_SURPRISE else ""
