"""Learned messages at random, for plugins that want real lines."""

from collections.abc import Container, Iterable

from backtalk.chain import contents
from backtalk.chain.indexes import PAGE, START, numbers_in
from backtalk.chain.record import Record
from backtalk.errors import BacktalkError
from backtalk.events import Channel, Message
from backtalk.pacing import paced
from backtalk.speech.speaker import Speaker
from backtalk.text.prefixes import is_command
from backtalk.text.withholding import HOLE, shows_withheld
from backtalk.text.wordlist import MASK

MOST = 1_000
PAGES = 32
"""How many random stretches of history a sample is drawn from, at least."""
READ_AT_ONCE = 50


async def sample(
    voice: Speaker, channel: Channel, count: int, author: str, ignored: Container[str]
) -> list[Message]:
    """Up to `count` different messages of the voice's chain that it may say whole."""
    if not 0 <= count <= MOST:
        raise BacktalkError(f"A sample holds up to {MOST:,} messages.")
    chain, rng = voice.chain, voice.rng
    index, name = ("authors", author.encode()) if author else ("words", START)
    _, [bag] = await chain.bags(index, [name], pages=PAGES + 4 * count // PAGE, rng=rng)
    numbers = sorted(set(numbers_in(bag.entries)))
    rng.shuffle(numbers)

    messages: list[Message] = []
    for start in range(0, len(numbers), READ_AT_ONCE):
        stored = await chain.fetch(numbers[start : start + READ_AT_ONCE])
        messages += await sayable(voice, channel, (record for _, record in stored), ignored)
        if len(messages) >= count:
            break
    return messages[:count]


async def sayable(
    voice: Speaker, channel: Channel, found: Iterable[Record], ignored: Container[str]
) -> list[Message]:
    """Those of some records that the voice may say whole, as messages."""
    records = [one async for one in paced(found) if one.author not in ignored and _may_say(voice, one.text)]
    authors = await contents.users(voice.chain, list({record.author for record in records}))
    names = {one.id: _masked(voice, one.name) for one in authors}
    return [record.as_message(channel, names[record.author]) for record in records]


def _may_say(voice: Speaker, text: str) -> bool:
    return not (
        HOLE in text
        or voice.blocked.found_in(text)
        or shows_withheld(text, links=voice.links)
        or is_command(text, voice.prefix)
    )


def _masked(voice: Speaker, name: str) -> str:
    return MASK if shows_withheld(name, links=False) else voice.blocked.mask(name)
