"""The place of a word or a phrase in the chain: what comes before it and after it, and how often."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from backtalk.chain import contents, uses
from backtalk.chain.excerpt import Excerpt
from backtalk.chain.indexes import START
from backtalk.errors import BacktalkError
from backtalk.room import Room
from backtalk.text.cleaning import printable
from backtalk.text.tokens import fold, is_unspaced
from backtalk.text.withholding import withheld
from backtalk.text.wordlist import WordList, plain_form

NEIGHBOURS = 8


async def around(room: Room, typed: str) -> dict[str, object]:
    """The graph of what was typed, or of the commonest word. Counts from a sample are scaled up."""
    phrase = await _chosen(room, typed)
    sample = await uses.sample(room.chain, phrase)
    if not (counted := len(sample.excerpt.occurrences(phrase))):
        raise BacktalkError(
            "Nobody has said that in this channel."
            if sample.is_whole
            else "Those words are common, and the sample of them does not hold that phrase."
        )
    # What runs over several words could be walked a word at a time, so its messages name no neighbour.
    phrases, links = _phrases(room.blocked), room.settings.links
    clean = Excerpt(
        [
            record
            for record in sample.excerpt.records
            if not (phrases.found_in(text := record.text) or withheld(text, links=links))
        ]
    )

    def side(offset: int) -> dict[str, object]:
        tally, named = (
            Counter(some.words[place + offset] for place in some.occurrences(phrase))
            for some in (sample.excerpt, clean)
        )
        for word in list(named) if phrases.words else ():
            if phrases.found_in(_as_typed([word, *phrase] if offset < 0 else [*phrase, word])):
                del named[word]
        boundary = tally.pop(START, 0)
        words = contents.commonest(named, NEIGHBOURS, room.blocked)
        others = tally.total() - sum(count for _, count in words)
        return {
            "words": [(word, round(count * sample.scale)) for word, count in words],
            "boundary": round(boundary * sample.scale),
            "others": {"words": len(tally) - len(words), "count": round(others * sample.scale)},
        }

    return {
        "word": _as_typed(phrase),
        "total": round(counted * sample.scale),
        "counted": counted,
        "estimated": {"total": not sample.is_whole and len(phrase) > 1, "edges": not sample.is_whole},
        "before": side(-1),
        "after": side(len(phrase)),
    }


async def _chosen(room: Room, typed: str) -> list[bytes]:
    if not typed.strip():
        for word, _ in await room.top_words(1):
            return [word.encode()]
        raise BacktalkError("Nothing has been learned here yet, so there is no chain to draw.")
    if room.blocked.found_in(typed):
        raise BacktalkError("That word is blocked here.")
    if withheld(typed, links=room.settings.links):
        raise BacktalkError("Links, addresses, phone and card numbers and keys are not shown here.")
    # A stored word is taken as it is, since it may not survive being split again: `:d` would become `d`.
    parts = printable(typed).split()
    _, bags = await room.chain.bags("words", [fold(part).encode() for part in parts], pages=0)
    words = [fold(part) if bag.size else plain_form(part) for part, bag in zip(parts, bags, strict=True)]
    if not (phrase := " ".join(words).encode().split()):
        raise BacktalkError("Type a word or a phrase to explore.")
    return phrase


def _as_typed(phrase: Sequence[bytes]) -> str:
    """Stored words as someone would type them: `:D` for `:d`, and Japanese without spaces."""
    words = [word.decode() for word in phrase]
    if is_unspaced(joined := "".join(words)) and plain_form(joined).split() == words:
        return joined
    return " ".join(w.upper() if plain_form(w) != w == plain_form(w.upper()) else w for w in words)


@lru_cache(maxsize=8)
def _phrases(blocked: WordList) -> WordList:
    return WordList(entry for entry in blocked.words if " " in entry or " " in plain_form(entry))
