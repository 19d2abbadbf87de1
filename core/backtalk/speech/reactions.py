"""How a channel reacts to a prompt: as the responses to its precedents agree, or else as to most things."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from random import Random
from typing import Self, TypeVar

from backtalk.chain import usage
from backtalk.chain.chain import Chain
from backtalk.speech.habits import PLAIN_GREETING, Habits
from backtalk.speech.lines import Line, lines_in
from backtalk.speech.precedents import Response, precedents, responses
from backtalk.speech.prompt import Prompt
from backtalk.speech.vocabulary import BLANK, Words

Key = TypeVar("Key")

CLOSE = 0.4
"""The likeness of a precedent that says much the same as the prompt."""
OPENING_WORDS = 4
MOST_PHRASES = 50
PAGES = 4

# Support is counted in good responses.
LONE_VOICE = 0.2
USUAL = 0.3
"""For the channel's commonest reaction, whatever the prompt."""
AGREED = 0.6


@dataclass
class Reactions:
    is_small_talk: bool
    """Whether people say things very like the prompt, or clearly agree on how to react to it."""
    lines: list[Line]
    expected: dict[bytes, float]
    """The words that come early in responses far more often than by chance, and their support."""
    openings: set[bytes]
    """The words that several responses begin with."""
    phrases: list[Words]
    """What there is to react with, best first."""
    agreed: list[Words]
    """Those of them that are well supported."""
    usual: list[Words]
    """What people react with to anything."""

    @classmethod
    async def to(cls, chain: Chain, prompt: Prompt, habits: Habits, rng: Random) -> Self:
        alike = await precedents(chain, prompt, habits.vocabulary)
        close = sum([one.likeness > CLOSE for one in alike])
        is_common = prompt.is_short and close >= (1 if habits.is_young else 3)
        alike = [one for one in alike if not is_common or one.likeness > CLOSE / 3]
        found = _scaled(await responses(chain, alike, habits.vocabulary), least=0.01 if prompt.asks else 0.3)
        expected = _expected(found, habits)
        support = await _phrases(chain, prompt, found, expected, habits)

        for phrase in _chance_phrases(support, prompt, habits, is_rough=prompt.asks or not is_common):
            del support[phrase]
        if is_greeting := _is_greeting(prompt, habits):  # A greeting will do for a greeting.
            start = prompt.gist[:2]
            numbers = (
                habits.greetings
                if start == prompt.gist and habits.starts_talk(start) > PLAIN_GREETING
                else ()
            )
            greetings = [line.opener for line in (await _lines(chain, numbers, habits)).values()]
            greetings += [one.line.phrase for one in alike if one.line.phrase[: len(start)] == start]
            for phrase in dict.fromkeys(greetings):
                support[phrase] += AGREED + habits.openers.get(hash(phrase), 0)
        is_agreed = prompt.is_short and not prompt.asks and max(support.values(), default=0) > 2 * AGREED

        lines = await _lines(chain, habits.reactions, habits)
        usual = {line.words: habits.reactions[number] for number, line in lines.items()}
        for phrase, share in usual.items():  # After a question, these are mostly chance too.
            support[phrase] += USUAL * share * (-1 if prompt.asks else rng.uniform(0.5, 1))
        allowed = [phrase for phrase in support if phrase and not prompt.is_echoed_by(phrase, asks=False)]
        ranked = sorted(allowed, key=support.__getitem__, reverse=True)
        openings = _support((one.line.words[0], one) for one in found)
        return cls(
            is_common or is_greeting or is_agreed,
            [line for _, line in found],
            expected,
            {word for word in openings if openings[word] > AGREED},
            [phrase for phrase in ranked if support[phrase] > LONE_VOICE / 3],
            [phrase for phrase in ranked if support[phrase] >= AGREED],
            [phrase for phrase in usual if phrase in allowed],
        )


def _scaled(found: Sequence[Response], least: float) -> list[Response]:
    """Responses with weights from 0 to 1, where 1 is about as good as they come."""
    unit = max([least, *nlargest(8, [weight for weight, _ in found])[-1:]])
    return [Response(min(weight / unit, 1), line) for weight, line in found]


def _expected(found: Sequence[Response], habits: Habits) -> dict[bytes, float]:
    total = sum(weight for weight, _ in found)
    words = _support((word, one) for one in found for word in one.line.words[:OPENING_WORDS])
    excess = {word: support - 2 * total * habits.vocabulary.share(word) for word, support in words.items()}
    return {word: support for word, support in excess.items() if support > AGREED}


async def _phrases(
    chain: Chain, prompt: Prompt, found: Sequence[Response], expected: Mapping[bytes, float], habits: Habits
) -> defaultdict[Words, float]:
    """The support for each phrase that a response opens with, and that others may well have said."""
    vocabulary, total = habits.vocabulary, sum(weight for weight, _ in found)
    usable = [one for one in found if not (prompt.asks and one.line.asks and len(one.line.clauses) == 1)]
    votes = _support((phrase, one) for one in usable if (phrase := one.line.phrase))
    likely = [
        one for one in votes if len(one) < 3 or votes[one] > LONE_VOICE or BLANK not in vocabulary.shape(one)
    ]
    keys = {
        one: min(one, key=vocabulary.share) for one in nlargest(MOST_PHRASES, likely, key=votes.__getitem__)
    }
    pleasantries = [word for word in prompt.gist if hash(word) in habits.social]
    cue = min(pleasantries or prompt.gist, key=vocabulary.share, default=b"")
    used = await usage.of_words(chain, list({cue, *keys.values()}), PAGES)
    support: defaultdict[Words, float] = defaultdict(float)
    for phrase, key in keys.items():
        beyond_chance = max(votes[phrase] - total * vocabulary.share(key) / 3, 0)
        in_common = sum(expected.get(word, 0) for word in set(phrase)) / (1 + len(phrase))
        # The index shows which words draw out which, over far more messages than can be read.
        drawn = used[cue].draws_out(used[key]) if used.keys() >= {cue, key} and len(phrase) < 3 else 0
        support[phrase] = beyond_chance + in_common / 3 + min(max(drawn - 2, 0) / 2, 1.5)
    return support


def _is_greeting(prompt: Prompt, habits: Habits) -> bool:
    words = prompt.gist
    if prompt.asks or not prompt.is_short or not habits.is_greeting(words):
        return False
    # "Good morning" is one, and "good job" is not.
    return len(words) == 1 or hash(words[:2]) in habits.openers or habits.starts_talk(words) > PLAIN_GREETING


def _chance_phrases(
    support: Mapping[Words, float], prompt: Prompt, habits: Habits, *, is_rough: bool
) -> list[Words]:
    """Greetings follow everything now and then. After rough precedents, so does any unusual phrase."""
    return [
        phrase
        for phrase in support
        if habits.is_greeting(phrase) or (is_rough and not habits.is_pleasantry(phrase))
        if not (prompt.is_short and support[phrase] > 1.5 * AGREED)
    ]


async def _lines(chain: Chain, numbers: Iterable[int], habits: Habits) -> dict[int, Line]:
    stored = await chain.fetch(numbers)
    return {number: line for number, record in stored for line in lines_in([record], habits.vocabulary, 1)}


def _support(votes: Iterable[tuple[Key, Response]]) -> dict[Key, float]:
    """The weight behind each thing. A person counts once, and one person alone may be chance."""
    voters: dict[Key, dict[str, float]] = defaultdict(dict)
    for key, (weight, line) in votes:
        voters[key].setdefault(line.record.author, weight)
    return {
        key: sum(weights.values()) - (1 - LONE_VOICE) * max(weights.values())
        for key, weights in voters.items()
    }
