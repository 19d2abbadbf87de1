"""The place of a word or a phrase in the chain: what comes before it and after it, and how often."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

import regex

from backtalk.chain import contents, uses
from backtalk.chain.indexes import START
from backtalk.chain.uses import Use
from backtalk.errors import BacktalkError
from backtalk.pacing import paced
from backtalk.room import Room
from backtalk.text.tokens import PICTURE, fold, fold_words
from backtalk.text.withholding import HOLE, withheld
from backtalk.text.wordlist import WordList, plain_form
from backtalk_bots.web.phrases import CUSTOM_EMOJI, Phrase

NEIGHBOURS = 8
NEAR_MISSES = 8
RUNS_ON = regex.compile(rf"[\p{{Katakana}}{PICTURE}]|:\w+:$")
"""Words that a reader also sees inside longer ones: アイス in アイススケート, or 👍 in 👍🏼."""


async def around(room: Room, typed: str) -> dict[str, object]:
    """The graph of what was typed, or of the commonest word. Counts from a sample are scaled up."""
    phrase = await _chosen(room, typed)
    sample = await uses.sample(room.chain, phrase.words)
    spellings: dict[Phrase, list[Use]] = defaultdict(list)
    async for use in paced(sample.uses):
        spellings[Phrase.of(phrase.words, use.gaps[1:-1])].append(use)
    found = spellings.pop(phrase, [])
    nameable = await _nameable(room, sample.uses)
    apart = [
        (str(other), _total(its_uses))
        for other, its_uses in spellings.items()
        if any(use.record.id in nameable for use in its_uses) and not _refusal(room, str(other))
    ]
    apart += await _longer_words(room, phrase, is_found=bool(found))
    if not (found or sample.is_whole):
        raise BacktalkError("Those words are common, and the sample of them does not hold that phrase.")
    if not (found or apart):
        raise BacktalkError("Nobody has said that in this channel.")
    return {
        "word": str(phrase),
        "changed": bool(typed) and _without_ids(str(phrase)) != _without_ids(typed),
        "total": _total(found),
        "counted": len(found),
        "estimated": {"total": not sample.is_total_exact, "edges": not sample.is_whole},
        "apart": sorted(apart, key=lambda other: -other[1])[:NEAR_MISSES],
        "before": await _side(room, phrase, found, nameable, is_before=True),
        "after": await _side(room, phrase, found, nameable, is_before=False),
    }


async def _chosen(room: Room, typed: str) -> Phrase:
    if not typed.strip():
        for word, _ in await room.top_words(1):
            return Phrase.of([word.encode()], [])
        raise BacktalkError("Nothing has been learned here yet, so there is no chain to draw.")
    if refusal := _refusal(room, typed):
        raise BacktalkError(refusal)
    if not (phrase := await Phrase.typed(room.chain, typed)).words:
        raise BacktalkError("Type a word or a phrase to explore.")
    if refusal := _refusal(room, str(phrase)):
        raise BacktalkError(refusal)
    return phrase


def _refusal(room: Room, text: str) -> str:
    """Why a text may not be shown, or "" if it may."""
    if room.blocked.found_in(text):
        return "That word is blocked here."
    if withheld(text, links=room.settings.links) or fold(HOLE) in fold(text):
        return "Links, addresses, phone and card numbers, keys and the holes they leave are not shown here."
    return ""


async def _nameable(room: Room, some: Iterable[Use]) -> set[str]:
    """The ids of the messages whose words may be named as neighbours.

    The others hold a blocked phrase or something withheld, which could be walked a word at a time.
    """
    phrases, links = _phrases(room.blocked), room.settings.links
    return {
        record.id
        async for record in paced({use.record for use in some})
        if not (phrases.found_in(text := record.text) or withheld(text, links=links))
    }


async def _side(
    room: Room, phrase: Phrase, found: list[Use], nameable: set[str], *, is_before: bool
) -> dict[str, object]:
    tally: dict[bytes, float] = defaultdict(float)
    named: dict[bytes, float] = defaultdict(float)
    async for use in paced(found):
        word, gap = (use.before, use.gaps[0]) if is_before else (use.after, use.gaps[-1])
        word = fold(HOLE).encode() if HOLE in gap else word  # A hole that touches a word lies in a gap.
        tally[word] += use.weight
        if use.record.id in nameable:
            named[word] += use.weight
    phrases, centre = _phrases(room.blocked), b"".join(phrase.words)
    async for word in paced(list(named) if phrases.words else []):
        # In a script without spaces, words that a comma parted could spell a blocked one on the chart.
        if phrases.found_in((word + centre if is_before else centre + word).decode()):
            del named[word]
    boundary = tally.pop(START, 0)
    words = contents.commonest(Counter({w: round(n) for w, n in named.items()}), NEIGHBOURS, room.blocked)
    others = round(sum(tally.values()) - sum(named[word.encode()] for word, _ in words))
    return {
        "words": words,
        "boundary": round(boundary),
        "others": {"words": len(tally) - len(words), "count": others},
    }


async def _longer_words(room: Room, phrase: Phrase, *, is_found: bool) -> list[tuple[str, int]]:
    """The commonest stored words that have part of the phrase inside them, where a reader would see it."""
    words = _without_ids(b" ".join(phrase.words).decode()).split()
    is_unknown_word = len(words) == 1 and not is_found
    longer = await uses.words_holding(room.chain, words if is_unknown_word else filter(RUNS_ON.match, words))
    for word in phrase.words:
        del longer[word]
    return contents.commonest(longer, NEAR_MISSES, room.blocked)


def _total(some: Iterable[Use]) -> int:
    return round(sum(use.weight for use in some))


def _without_ids(text: str) -> str:
    """Folded text, with each custom emoji as its `:name:`."""
    return CUSTOM_EMOJI.sub(r"\1", fold_words(text.split()))


@lru_cache(maxsize=8)
def _phrases(blocked: WordList) -> WordList:
    return WordList(entry for entry in blocked.words if " " in entry or " " in plain_form(entry))
