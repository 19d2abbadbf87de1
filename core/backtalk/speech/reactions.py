"""How a channel reacts to a prompt: as the responses to its precedents agree, or else as to most things."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from math import inf
from random import Random
from typing import Self, TypeVar

from backtalk.chain import usage
from backtalk.chain.chain import Chain
from backtalk.speech.habits import Habits
from backtalk.speech.lines import Line, lines_of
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
    """Whether people say things very like the prompt."""
    lines: list[Line]
    expected: dict[bytes, float]
    """The words that responses begin with far more often than by chance, and their support."""
    openings: set[bytes]
    """The words that several responses begin with."""
    phrases: list[Words]
    """What there is to react with, best first."""

    @classmethod
    async def to(cls, chain: Chain, prompt: Prompt, habits: Habits, rng: Random) -> Self:
        alike = await precedents(chain, prompt, habits.vocabulary)
        close = sum([one.likeness > CLOSE for one in alike])
        is_small_talk = prompt.is_short and close >= (1 if habits.is_young else 3)
        alike = [one for one in alike if not is_small_talk or one.likeness > CLOSE / 3]
        found = _scaled(await responses(chain, alike, habits.vocabulary), least=0.01 if prompt.asks else 0.3)
        expected = _expected(found, habits)
        phrases = await _phrases(chain, prompt, found, expected, habits)
        if is_small_talk and habits.is_greeting(prompt.gist) and not prompt.asks:
            for one in alike:  # A greeting will do for a greeting.
                phrases[one.line.phrase] = max(phrases.get(one.line.phrase, 0), AGREED * one.likeness)
        else:  # Greetings follow everything now and then.
            least = AGREED if is_small_talk else inf
            phrases = {
                one: support
                for one, support in phrases.items()
                if support > least or not habits.is_greeting(one)
            }
        is_small_talk |= prompt.is_short and max(phrases.values(), default=0) > 2 * AGREED
        for phrase, usual in (await _usual(chain, habits)).items():
            # "Yes" follows every kind of question now and then.
            phrases[phrase] = (
                phrases.get(phrase, 0) + (-USUAL if prompt.asks else USUAL * rng.uniform(0.5, 1)) * usual
            )
        ranked = sorted(phrases, key=phrases.__getitem__, reverse=True)
        allowed = [
            phrase
            for phrase in ranked
            if phrase and phrases[phrase] > LONE_VOICE / 3 and not prompt.is_echoed_by(phrase, asks=False)
        ]
        return cls(
            is_small_talk,
            [line for _, line in found],
            expected,
            {
                word
                for word, support in _support((one.line.words[0], one) for one in found).items()
                if support > AGREED
            },
            allowed,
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
) -> dict[Words, float]:
    """The support for each phrase that a response opens with, and that others may well have said."""
    vocabulary = habits.vocabulary
    votes = _support(
        (phrase, one)
        for one in found
        if (phrase := one.line.phrase) and not (prompt.asks and one.line.asks and phrase == one.line.words)
    )
    likely = [
        phrase
        for phrase in votes
        if len(phrase) < 3 or BLANK not in vocabulary.shape(phrase[1:]) or votes[phrase] > LONE_VOICE
    ]
    # The index shows which words draw out which, over far more messages than can be read.
    keys = {
        phrase: min(phrase, key=vocabulary.share)
        for phrase in nlargest(MOST_PHRASES, likely, key=votes.__getitem__)
    }
    cue = min(
        prompt.gist, key=lambda word: (hash(word) not in habits.social, vocabulary.share(word)), default=b""
    )
    used = await usage.of_words(chain, list({cue, *keys.values()}), PAGES)
    phrases, total = {}, sum(weight for weight, _ in found)
    for phrase, key in keys.items():
        shared = sum(expected.get(word, 0) for word in set(phrase)) / (1 + len(phrase))
        drawn = used[cue].draws_out(used[key]) if used.keys() >= {cue, key} and len(phrase) < 3 else 0
        by_chance = total * vocabulary.share(key) / 3
        phrases[phrase] = max(votes[phrase] - by_chance, 0) + shared / 3 + min(max(drawn - 2, 0) / 2, 1.5)
    return phrases


async def _usual(chain: Chain, habits: Habits) -> dict[Words, float]:
    return {
        line.words: habits.reactions[number]
        for number, record in await chain.fetch(habits.reactions)
        for line in lines_of(record, habits.vocabulary)
    }


def _support(votes: Iterable[tuple[Key, Response]]) -> dict[Key, float]:
    """The weight behind each thing. A person counts once, and one person alone may be chance."""
    voters: dict[Key, dict[str, float]] = defaultdict(dict)
    for key, (weight, line) in votes:
        voters[key].setdefault(line.record.author, weight)
    return {
        key: sum(weights.values()) - (1 - LONE_VOICE) * max(weights.values())
        for key, weights in voters.items()
    }
