"""The short phrases that many people in a channel send, sorted by what they are good for."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from math import sqrt
from operator import attrgetter
from typing import NamedTuple, Self

from backtalk.chain import usage
from backtalk.chain.chain import Chain
from backtalk.chain.indexes import PAGE, START
from backtalk.chain.record import Record, Stored
from backtalk.speech.visits import Moment, moments
from backtalk.speech.vocabulary import Vocabulary, Words

MESSAGES, STEP, MOST_BYTES = 6_000, 1_000, 600_000
LONGEST = 32
"""Bytes of words, a name included."""
WEIGHED, KEPT, OTHERS = 100, 7, 30
FAINTEST = 0.1
WEAKEST_REACTION = 0.03
"""In some channels the best there is, such as "welcome", will not do after just anything."""
SUBJECT = 0.45
"""The burstiness of a word that is a subject, or a command to some other bot."""
MOSTLY = 0.35
"""The share of its uses at which a phrase is taken to be for one purpose."""

Phrases = dict[int, float]
"""For each phrase, the number of a message that is nothing else, and how usual it is, up to 1."""


class Use(NamedTuple):
    number: int
    author: str
    moment: Moment
    is_addressed: bool
    answers: bool


@dataclass
class Stock:
    greetings: Phrases
    answers: Phrases
    """Yes, no and the like."""
    reactions: Phrases
    """Words like "ok" and "lol", which will do after anything."""
    others: Phrases
    """Such as "no problem". They need an occasion."""
    openers: set[int]
    """The hashes of the phrases of one word that are no greeting. They make a sentence a response."""
    arrivals: float
    """The share of its uses that begin a visit, past which a phrase is a greeting here."""

    @classmethod
    async def of(cls, chain: Chain, vocabulary: Vocabulary) -> Self:
        stored = sorted(await _latest(chain), key=attrgetter("record.time"))
        records = [record for _, record in stored]
        visits, freedom = moments(records), _freedom(records, vocabulary)
        arrivals = min(0.12 + 3 * sum([one.arrives for one in visits]) / (len(visits) + 1), 0.45)
        phrases = _shared_phrases(stored, visits, vocabulary)
        used = await usage.of_words(chain, list({phrase[0] for phrase in phrases}), pages=1)

        greetings, answers, reactions, others = {}, {}, {}, {}
        for phrase, uses in phrases.items():
            people, example, count = _people(uses), uses[-1].number, len(uses) + 1
            arriving = sum([use.moment.arrives and not use.is_addressed for use in uses]) / count
            answering = sum([use.answers for use in uses]) / count
            if arriving > arrivals:
                greetings[example] = people * arriving
            elif answering > MOSTLY:
                answers[example] = people * (0.2 + freedom[phrase[0]])
            elif phrase[0] in used and used[phrase[0]].burstiness < SUBJECT:
                # Thanks go to someone, and often end a visit.
                aimed = sum([use.is_addressed + use.moment.leaves for use in uses]) / count
                free = 0.5 if vocabulary.is_unspaced else freedom[phrase[0]] / len(phrase)
                reactions[example] = sqrt(people) * max(1.1 - aimed - 1.5 * answering, 0) * (0.1 + free) ** 2
                others[example] = float(people)
        responses = {*answers, *_commonest(others, OTHERS, 0)}
        openers = {
            hash(one[0]) for one, uses in phrases.items() if len(one) == 1 and uses[-1].number in responses
        }
        reactions = {number: score for number, score in reactions.items() if score > WEAKEST_REACTION}
        kinds = _commonest(greetings), _commonest(answers), _commonest(reactions)
        return cls(*kinds, _commonest(others, OTHERS, 0), openers, arrivals)


async def spelled(
    chain: Chain, stock: Stock, vocabulary: Vocabulary
) -> tuple[dict[Words, float], dict[Words, float], dict[Words, float], list[Words]]:
    """Each kind in words, read afresh so that nothing erased is among them."""
    stored = await chain.skim({*stock.greetings, *stock.answers, *stock.reactions, *stock.others})
    phrases = {number: phrase for number, record in stored if (phrase := _phrase(record, vocabulary))}

    def in_words(kind: Phrases) -> dict[Words, float]:
        return {phrases[number]: share for number, share in kind.items() if number in phrases}

    return (
        in_words(stock.greetings),
        in_words(stock.answers),
        in_words(stock.reactions),
        [*in_words(stock.others)],
    )


def _phrase(record: Record, vocabulary: Vocabulary) -> Words:
    """A message's words, without anyone's name."""
    words = record.words.split()[record.gaps.startswith("@") :]
    return tuple([word for word in words if hash(word) not in vocabulary.names])


async def _latest(chain: Chain) -> list[Stored]:
    numbers = sorted(set(await chain.numbers("words", START, pages=MESSAGES // PAGE)), reverse=True)
    stored: list[Stored] = []
    size = 0
    for start in range(0, len(numbers), STEP):
        if size < MOST_BYTES:
            some = await chain.skim(numbers[start : start + STEP])
            size += sum([len(record.words) for _, record in some])
            stored += some
    return stored[::-1]


def _shared_phrases(
    stored: Sequence[Stored], visits: Sequence[Moment], vocabulary: Vocabulary
) -> dict[Words, list[Use]]:
    uses: dict[Words, list[Use]] = defaultdict(list)
    for at, (number, record) in enumerate(stored):
        if len(record.words) <= LONGEST and not _asks(record) and (phrase := _phrase(record, vocabulary)):
            is_addressed = len(phrase) < record.words.count(b" ") - 1
            others = [one for _, one in stored[max(at - 3, 0) : at] if one.author != record.author]
            uses[phrase].append(
                Use(number, record.author, visits[at], is_addressed, any(map(_asks, others[-1:])))
            )
    shared = [phrase for phrase in uses if _people(uses[phrase]) > 1]
    return {phrase: uses[phrase] for phrase in nlargest(WEIGHED, shared, key=lambda one: _people(uses[one]))}


def _people(uses: Sequence[Use]) -> int:
    return len({use.author for use in uses})


def _asks(record: Record) -> bool:
    return "?" in record.gaps or "？" in record.gaps or "؟" in record.gaps


def _freedom(records: Sequence[Record], vocabulary: Vocabulary) -> defaultdict[bytes, float]:
    """How often a first word is followed by a sentence of its own: "ok I will", but not "thanks for"."""
    openings = [(words[1], words[2]) for record in records if len(words := record.words.split(b" ", 5)) > 5]
    seen = Counter([first for first, _ in openings])
    free = Counter([first for first, second in openings if hash(second) in vocabulary.subjects])
    return defaultdict(float, {first: count / (seen[first] + 3) for first, count in free.items()})


def _commonest(scores: Mapping[int, float], kept: int = KEPT, faintest: float = FAINTEST) -> Phrases:
    top = max(scores.values(), default=0)
    best = nlargest(kept, scores, key=scores.__getitem__)
    return {number: scores[number] / top for number in best if scores[number] > faintest * top}
