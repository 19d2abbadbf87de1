"""A word's place in the chain: what comes before it and after it, and how often."""

from collections import Counter
from random import Random

from backtalk.chain import contents
from backtalk.chain.indexes import START
from backtalk.errors import BacktalkError
from backtalk.room import Room
from backtalk.text.cleaning import printable
from backtalk.text.withholding import withheld
from backtalk.text.wordlist import WordList, plain_form

NEIGHBOURS = 8
SAMPLE_PAGES = 12
"""A word with more pages of occurrences than this is sampled."""


async def around(room: Room, typed: str) -> dict[str, object]:
    """The graph of a typed word, or of the commonest one."""
    word = await _chosen(room, typed)
    # A fixed seed draws the same sample each time, so the graph moves only when the chain does.
    total, excerpt = await contents.around(room.chain, word.encode(), SAMPLE_PAGES, Random(0))
    places = excerpt.occurrences([word.encode()])
    if not places:
        raise BacktalkError(f"Nobody has said “{word}” in this channel.")
    before = Counter(excerpt.words[place - 1] for place in places)
    after = Counter(excerpt.words[place + 1] for place in places)
    return {
        "word": word,
        "total": max(total, len(places)),
        "counted": len(places),
        "before": _side(before, room.blocked, head="", tail=f" {word}"),
        "after": _side(after, room.blocked, head=f"{word} ", tail=""),
    }


async def _chosen(room: Room, typed: str) -> str:
    if not typed.strip():
        for word, _ in await room.top_words(1):
            return word
        raise BacktalkError("Nothing has been learned here yet, so there is no chain to draw.")
    if room.blocked.found_in(typed):
        raise BacktalkError("That word is blocked here.")
    if withheld(typed, links=room.settings.links):
        raise BacktalkError("Links, addresses, phone and card numbers and keys are not shown here.")
    words = plain_form(" ".join(printable(typed).split())).split()
    if len(words) != 1:
        raise BacktalkError("The explorer takes one word at a time.")
    return words[0]


def _side(tally: Counter[bytes], blocked: WordList, head: str, tail: str) -> dict[str, object]:
    """The commonest neighbours. Any that is blocked, or completes a blocked phrase, is among the others."""
    boundary = tally.pop(START, 0)
    allowed = Counter({w: n for w, n in tally.items() if not blocked.found_in(head + w.decode() + tail)})
    words = contents.commonest(allowed, NEIGHBOURS, blocked)
    others = {"words": len(tally) - len(words), "count": tally.total() - sum(count for _, count in words)}
    return {"words": words, "boundary": boundary, "others": others}
