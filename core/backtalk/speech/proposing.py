"""The first step: gathering candidates, the cheapest first."""

from collections.abc import AsyncIterator, Iterable, Sequence
from functools import cache
from heapq import nlargest
from typing import NamedTuple
from zlib import crc32

from backtalk.speech import splicing
from backtalk.speech.candidate import Candidate, Piece
from backtalk.speech.copying import copy_length
from backtalk.speech.lines import BRACKET, Line, lines_in
from backtalk.speech.request import Request
from backtalk.speech.responses import Responses
from backtalk.speech.topic import normalised
from backtalk.speech.vocabulary import YES_AND_NO, Vocabulary, Words


class Effort(NamedTuple):
    leads: int
    """How many random messages are read. Splices are made from halves of these."""
    halves: int
    """How many of those halves are completed."""
    draws: int
    """How many more messages are read to complete them."""
    partners: int
    """How many of the shortest of those are used."""


QUICK, SEEDED, THOROUGH = Effort(4, 3, 16, 5), Effort(16, 10, 100, 40), Effort(24, 24, 200, 80)
SEEDS_TRIED = 3
RESPONSES, PHRASES, SPLICES = 8, 4, 50
"""How many responses serve as leads, and how many short phrases and splices are proposed."""
SHORT, FIRSTS, SECONDS = 10, 3, 7
"""A reply of two sentences takes them from FIRSTS and SECONDS candidates of up to SHORT words."""
WALKS = 20
TINY = 80
"""With fewer messages than this, small batches would read the same ones again and again."""
MINOR = 0.3
"""A word of the topic is not sought if it has less than this share of the heaviest one's weight."""


class Worths(dict[bytes, float]):
    """A cheap estimate of what each word adds to a reply, which decides what is worth splicing.

    A word of the topic gains. Any other costs a little, and more if it brings in another subject.
    """

    def __init__(self, request: Request) -> None:
        self.habits, self.has_aim = request.habits, bool(request.topic or request.prompt)
        self.salt = request.options.rng.getrandbits(32)
        self.update({word: min(support, 1) / 2 for word, support in request.responses.words.items()})
        topic = normalised(request.topic)
        least = MINOR * max(topic.values(), default=0)
        self.update({word: 3 * share**0.5 for word, share in topic.items() if share > least})
        self.wanted = set(self)

    def __missing__(self, word: bytes) -> float:
        if not self.has_aim:
            return 0
        cost = 0.6 / self.habits.length + 0.15 * self.habits.telling(word)
        luck = crc32(word, self.salt) / 2**31  # From 0 to 2, so that other halves get a turn.
        self[word] = worth = -cost * luck
        return worth

    def best(self, candidates: Iterable[Candidate], count: int) -> list[Candidate]:
        return nlargest(
            count, candidates, key=lambda one: sum(map(self.__getitem__, set(one.words))) + 3 * one.soundness
        )


async def propose(request: Request) -> AsyncIterator[list[Candidate]]:
    """Batches of candidates, for as long as the chooser wants more."""
    order, worth = request.options.order, Worths(request)
    if request.prompt:
        leads = [*request.related, *request.responses.lines[:RESPONSES]]
        spliced = await _splices(request, leads, THOROUGH, order, worth)
        spliced = [one for one in spliced if not worth.wanted.isdisjoint(one.words)]
        phrases = _what_people_said_next(request.responses, request.habits.vocabulary)
        phrases += await _yes_and_no(request) if request.responses.is_yes_or_no else []
        pairs = _pairs(phrases, [*spliced, *map(Candidate.of_line, leads)], worth)
        yield [*worth.best(spliced, SPLICES), *phrases, *pairs]
    efforts = [SEEDED] * 2 if request.phrase else [QUICK] * 4
    for effort in efforts if request.habits.size > TINY else ():
        yield await _splices(request, await _leads(request, effort), effort, order, worth)
    yield await _splices(request, await _leads(request, THOROUGH), THOROUGH, order, worth)


async def last_resort(request: Request) -> list[Candidate]:
    """Candidates for a channel too young for splices: one-word seams, plain walks and whole lines."""
    leads = [*request.related, *await _leads(request, THOROUGH)]
    spliced = await _splices(request, leads, THOROUGH, 1, Worths(request))
    fits = any(len(line.words) <= request.options.length for line in leads)
    return [*spliced, *map(Candidate.of_line, leads), *([] if fits else await _walks(request))]


async def _leads(request: Request, effort: Effort) -> list[Line]:
    """Random lines that hold the phrase, if there is one, or another word of the seed."""
    others = [(word,) for word in request.topic if request.phrase and word not in request.phrase]
    phrases = [request.phrase, *others][:SEEDS_TRIED]
    count = effort.leads // len(phrases)
    records = [record for phrase in phrases for record in await request.material.sample(phrase, count)]
    return lines_in(dict.fromkeys(records), request.habits.vocabulary)


async def _splices(
    request: Request, leads: Sequence[Line], effort: Effort, order: int, worth: Worths
) -> list[Candidate]:
    """Splices of some lines, with each other and with any that the material has for them."""
    vocabulary, known = request.habits.vocabulary, {line.record for line in leads}
    needs = splicing.needs(leads, order, worth)[: effort.halves]
    partners = [one for one in await request.material.partners(needs, effort.draws) if one not in known]
    states = [need.state for need in needs]
    return splicing.splices(
        leads, lines_in(partners[: effort.partners], vocabulary), states, worth, vocabulary
    )


def _what_people_said_next(responses: Responses, vocabulary: Vocabulary) -> list[Candidate]:
    """The first clauses and interjections that people responded with most."""
    lines: dict[Words, Line] = {}
    for line in [line for line in responses.lines if BRACKET not in line.gaps]:
        if hash(line.words[0]) in vocabulary.interjections and not vocabulary.is_unspaced:
            lines.setdefault(line.words[:1], line)
        lines.setdefault(line.opener, line)

    def promise(phrase: Words) -> float:
        return responses.openings.get(phrase, 0) * (1 + 2 * (hash(phrase[0]) in vocabulary.interjections))

    best = nlargest(PHRASES, [phrase for phrase in lines if b"".join(phrase).strip(b"?")], promise)
    return [Candidate.of_line(lines[phrase].cropped(0, len(phrase))) for phrase in best]


async def _yes_and_no(request: Request) -> list[Candidate]:
    """One-word candidates for the channel's usual ways to say yes and no."""
    vocabulary, options = request.habits.vocabulary, request.options
    usual = [(word,) for word in nlargest(PHRASES, sorted(YES_AND_NO), key=vocabulary.frequency)]
    drawn = await options.chain.draw(usual, pages=0, each=3, draws=3 * PHRASES, rng=options.rng)
    lines = {line.words[0]: line for some in drawn for line in lines_in(some, vocabulary)}
    return [Candidate.of_line(line.cropped(0, 1)) for word, line in lines.items() if word in YES_AND_NO]


def _pairs(phrases: Sequence[Candidate], sentences: Iterable[Candidate], worth: Worths) -> list[Candidate]:
    """Replies of two sentences from different messages, of which neither is long enough to be a copy."""
    short = worth.best({one.words: one for one in sentences if 1 < len(one.words) <= SHORT}.values(), SECONDS)
    return [
        first.followed_by(second)
        for first in (*phrases, *short[:FIRSTS])
        for second in short
        if len(set(first.words).intersection(second.words)) < min(len(first.words), 2)
        and first.pieces[-1].line.record is not second.pieces[-1].line.record
        and max([one.end for one in (first.pieces[0], second.pieces[0])])
        < copy_length(len(first.words) + len(second.words))
    ]


async def _walks(request: Request) -> list[Candidate]:
    """Plain walks, which may be short enough where every line is too long."""
    order, vocabulary = request.options.order, request.habits.vocabulary
    excerpt, trails = await request.material.walk(request.phrase, order, WALKS)
    lines_of = cache(lambda record: lines_in([record], vocabulary))
    found: list[Candidate] = []
    for trail in [trail for trail in trails if len(trail) - 1 <= request.options.length]:
        pieces = [
            Piece(line, first - line.first, last + 1 - line.first)
            for record, first, last in excerpt.runs(trail)
            for line in lines_of(record)
            if line.first <= first and last < line.first + len(line.words)
        ]
        is_covered = sum([end - start for _, start, end in pieces]) == len(trail) - 1
        if is_covered and [piece.start for piece in pieces].count(0) == 1 and not pieces[0].start:
            found.append(Candidate.of(pieces, order, vocabulary))
    return [candidate for candidate in found if candidate.soundness]
