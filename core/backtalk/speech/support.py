"""How much the responses to a prompt's precedents speak for a word or a phrase, counted in responses."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from heapq import nlargest
from typing import TypeVar

from backtalk.chain import usage
from backtalk.chain.chain import Chain
from backtalk.speech.habits import Habits
from backtalk.speech.lines import Line
from backtalk.speech.precedents import Response
from backtalk.speech.prompt import Prompt
from backtalk.speech.stock import SUBJECT
from backtalk.speech.vocabulary import BLANK, Words

Key = TypeVar("Key")

LONE_VOICE = 0.2
AGREED = 0.6
OPENING_WORDS = 4
MOST_PHRASES = 30
PAGES = 4


def scaled(found: Sequence[Response], least: float) -> list[Response]:
    """Responses with weights from 0 to 1, where 1 is about as good as they come."""
    unit = max([least, *nlargest(8, [weight for weight, _ in found])[-1:]])
    return [Response(min(weight / unit, 1), line) for weight, line in found]


def tally(votes: Iterable[tuple[Key, Response]]) -> dict[Key, float]:
    """The weight behind each thing. A person counts once, and one person alone may be chance."""
    voters: dict[Key, dict[str, float]] = defaultdict(dict)
    for key, (weight, line) in votes:
        voters[key].setdefault(line.record.author, weight)
    return {
        key: sum(weights.values()) - (1 - LONE_VOICE) * max(weights.values())
        for key, weights in voters.items()
    }


def for_words(found: Sequence[Response], habits: Habits) -> dict[bytes, float]:
    """The words that come early in responses far more often than by chance."""
    total = sum(weight for weight, _ in found)
    words = tally((word, one) for one in found for word in one.line.words[:OPENING_WORDS])
    excess = {word: support - 2 * total * habits.vocabulary.share(word) for word, support in words.items()}
    return {word: support for word, support in excess.items() if support > AGREED}


async def for_phrases(
    chain: Chain,
    prompt: Prompt,
    found: Sequence[Response],
    expected: Mapping[bytes, float],
    others: Iterable[Words],
    habits: Habits,
) -> dict[Words, float]:
    """The phrases that responses open with, and some `others`. Several people may well have said each."""
    vocabulary, total = habits.vocabulary, sum(weight for weight, _ in found)
    usable = [one for one in found if not (prompt.asks and one.line.asks and len(one.line.clauses) == 1)]
    run_on = expected if prompt.asks else ()
    votes = tally((phrase, one) for one in usable for phrase in _openers(one.line, run_on))
    likely = [
        one for one in votes if len(one) < 3 or votes[one] > LONE_VOICE or BLANK not in vocabulary.shape(one)
    ]
    phrases = [*nlargest(MOST_PHRASES, likely, key=votes.__getitem__), *others]
    keys = {phrase: min(phrase, key=vocabulary.share) for phrase in phrases}
    pleasantries = [word for word in prompt.gist if hash(word) in habits.social]
    cue = min(pleasantries or prompt.gist, key=vocabulary.share, default=b"")
    used = await usage.of_words(chain, list({cue, *keys.values()}), PAGES)
    support = {}
    for phrase, key in keys.items():
        if key in used and (habits.is_young or used[key].burstiness < SUBJECT):
            beyond_chance = max(votes.get(phrase, 0) - total * vocabulary.share(key) / 3, 0)
            in_common = sum(expected.get(word, 0) for word in set(phrase)) / (1 + len(phrase))
            # The index shows which words draw out which, over far more messages than can be read.
            drawn = used[cue].draws_out(used[key]) if cue in used and len(phrase) < 3 else 0
            support[phrase] = beyond_chance + in_common / 3 + min(max(drawn - 2, 0) / 2, 1.5)
    return support


def _openers(line: Line, run_on: Container[bytes]) -> list[Words]:
    """An answer need not stop for a comma, as "fine thanks" and "I'm good and you" show."""
    starts = [line.words[:end] for end, word in enumerate(line.words[:2], 1) if word in run_on]
    return [phrase for phrase in (line.phrase, *starts) if phrase]
