"""Reacting to a message with the emoji that people here use about such things."""

import unicodedata
from collections import Counter
from heapq import nlargest

import regex

from backtalk import Context, Corpus, Message, Word, listen
from backtalk_bots.markov.talk import may_reply
from backtalk_bots.markov.unasked import is_hushed, percentage_setting

REACTIONS = percentage_setting(
    "reactions", "How often I react with an emoji that people here use about such things.", overridable=True
)

EMOJI = regex.compile(r"(?=\p{Emoji_Presentation}|\p{Extended_Pictographic}[\ufe0f\p{EMod}])\X|<a?:\w+:\d+>")
"""What can be a reaction: a picture, or a custom emoji. A keycap is left out, as it could count as a vote."""
SUBJECTS, RELATED = 3, 60
"""How many of a message's words are followed up, and how many messages are read for each."""
EMOJI_TRIED = 8
LEAST_WEIGHT, LEAST_LEAD = 0.3, 0.08


@REACTIONS.changed
async def mention_condition(ctx: Context) -> str | None:
    condition = "I react only where people here have an emoji for the subject."
    return condition if ctx.room.settings[REACTIONS] else None


def _may_react(ctx: Context) -> bool:
    return bool(ctx.room.settings[REACTIONS] and ctx.text and not ctx.addressed and may_reply(ctx))


@listen(when=lambda ctx: _may_react(ctx) and ctx.bot.chance(ctx.room.settings[REACTIONS]))
async def react(ctx: Context, message: Message) -> None:
    if not _may_react(ctx) or await is_hushed(ctx):
        return
    if emoji := await fitting_emoji(await ctx.room.corpus(ctx.text), ctx.text, message.id):
        await ctx.react(emoji)


async def fitting_emoji(corpus: Corpus, text: str, message_id: str = "") -> str:
    """The emoji that goes best with one of a text's subjects, or nothing if none stands out."""
    words = [word for word in await corpus.words(text) if word.uses > 1 and word.weight >= LEAST_WEIGHT]
    leads = {"": LEAST_LEAD}
    for word in nlargest(SUBJECTS, words, key=lambda word: word.weight):
        related = {one.text for one in await corpus.related(word.text, RELATED) if one.id != message_id}
        uses: Counter[str] = Counter(emoji for other in related for emoji in set(EMOJI.findall(other)))
        for emoji, times in uses.most_common(EMOJI_TRIED):
            if word.text in _name(emoji):  # Then a single use is no accident.
                return emoji
            if times > 1 and (known := await corpus.words(emoji)):
                leads[emoji] = max(leads.get(emoji, 0), _lead(known[0], times, len(related)))
    return max(leads, key=leads.__getitem__)


def _name(emoji: str) -> list[str]:
    """The words of its name, such as `slice of pizza`, or of a custom emoji's."""
    return regex.findall("[a-z]{3,}", (emoji if emoji[0] == "<" else unicodedata.name(emoji[0], "")).lower())


def _lead(emoji: Word, times: int, related: int) -> float:
    """By how much its share of the related messages beats thrice its share of others. One use is chance."""
    others = max(emoji.uses / emoji.share - related, 1)
    return (times - 1) / related - 3 * (emoji.uses - times) / others
