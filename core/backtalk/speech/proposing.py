"""The first step: gathering candidates, the cheapest first."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from functools import cache
from typing import NamedTuple
from zlib import crc32

from backtalk.speech import splicing
from backtalk.speech.candidate import Candidate, Piece
from backtalk.speech.filtering import TOO_SHORT_TO_COPY
from backtalk.speech.lines import Line, lines_in
from backtalk.speech.request import Request
from backtalk.speech.topic import normalised


class Effort(NamedTuple):
    leads: int
    """How many random messages are read. Splices are made from halves of these."""
    halves: int
    """How many of those halves are completed."""
    draws: int
    """How many more messages are read to complete them."""
    partners: int
    """How many of the shortest of those are used."""


QUICK, YOUNG = Effort(4, 3, 16, 5), Effort(12, 8, 48, 20)
SEEDED, THOROUGH = Effort(16, 10, 100, 40), Effort(24, 24, 200, 80)
SEEDS_TRIED = 3
RESPONSES = 8
"""How many responses are spliced."""
WALKS = 20
TINY = 80
"""With fewer messages than this, small batches would read the same ones again and again."""


class Worths(dict[bytes, float]):
    """A cheap estimate of what each word adds to a reply, which decides what is worth splicing.

    A word of the topic gains. Any other costs a little, and more if it brings in another subject.
    """

    def __init__(self, request: Request) -> None:
        self.habits, self.salt = request.habits, request.options.rng.getrandbits(32)
        self.update({word: min(support, 1) / 2 for word, support in request.responses.words.items()})
        self.update({word: 3 * share**0.5 for word, share in normalised(request.topic).items()})

    def __missing__(self, word: bytes) -> float:
        cost = 0.6 / self.habits.length + 0.15 * self.habits.telling(word)
        luck = crc32(word, self.salt) / 2**31  # From 0 to 2, so that other halves get a turn.
        self[word] = worth = -cost * luck
        return worth


async def propose(request: Request) -> AsyncIterator[list[Candidate]]:
    """Batches of candidates, for as long as the chooser wants more."""
    if request.prompt:
        yield await _answers(request)
    first = [] if request.habits.size <= TINY else [SEEDED] * 2 if request.phrase else [QUICK] * 4
    for effort in (*first, THOROUGH):
        yield await _splices(request, await _leads(request, effort), effort, request.options.order)


async def last_resort(request: Request) -> list[Candidate]:
    """Candidates for a channel too young for splices: one-word seams, plain walks and whole lines."""
    leads = [*request.related, *await _leads(request, YOUNG)]
    spliced = await _splices(request, leads, YOUNG, 1)
    fits = any(len(line.words) <= request.options.length for line in leads)
    return [*spliced, *map(Candidate.of_line, leads), *([] if fits else await _walks(request))]


async def _answers(request: Request) -> list[Candidate]:
    """Splices and short lines, from what is on the prompt's topic and from what followed similar messages."""
    related, responses = request.related, request.responses
    spliced = await _splices(
        request, [*related, *responses.lines[:RESPONSES]], THOROUGH, request.options.order
    )
    wanted = {*request.topic, *responses.words}
    short = [line for line in (*related, *responses.lines) if len(line.words) <= TOO_SHORT_TO_COPY]
    return [*[one for one in spliced if not wanted.isdisjoint(one.words)], *map(Candidate.of_line, short)]


async def _leads(request: Request, effort: Effort) -> list[Line]:
    """Random lines that hold the phrase, if there is one, or another word of the seed."""
    others = [(word,) for word in request.topic if request.phrase and word not in request.phrase]
    phrases = [request.phrase, *others][:SEEDS_TRIED]
    count = effort.leads // len(phrases)
    records = [record for phrase in phrases for record in await request.material.sample(phrase, count)]
    return lines_in(dict.fromkeys(records), request.habits.vocabulary)


async def _splices(request: Request, leads: Sequence[Line], effort: Effort, order: int) -> list[Candidate]:
    """Splices of some lines, with each other and with any that the material has for them."""
    vocabulary, known = request.habits.vocabulary, {line.record for line in leads}
    worth: splicing.Worth = Worths(request) if request.topic or request.prompt else defaultdict(float)
    needs = splicing.needs(leads, order, worth)[: effort.halves]
    partners = [one for one in await request.material.partners(needs, effort.draws) if one not in known]
    states = [need.state for need in needs]
    return splicing.splices(
        leads, lines_in(partners[: effort.partners], vocabulary), states, worth, vocabulary
    )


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
