"""The last step, and the whole pipeline: propose, filter, describe, choose."""

import json
from collections.abc import Iterable
from itertools import islice
from math import inf, log
from pathlib import Path
from random import Random
from typing import NamedTuple

from backtalk.speech import filtering, proposing
from backtalk.speech.candidate import Candidate
from backtalk.speech.features import Features, describe
from backtalk.speech.request import Request
from backtalk.speech.sentence import Sentence
from backtalk.speech.vocabulary import Words

WEIGHTS: dict[str, float] = json.loads(Path(__file__).with_name("weights.json").read_bytes())
"""What each feature adds to a score, in which an average reply is near 0. `benchmarks/fit.py` fits them."""
CHECKS = 16
"""How many candidates may fail the costly rules before a batch is given up."""


class Strictness(NamedTuple):
    """How long the search goes on, and how much chance has a say in the choice."""

    enough: float
    """The score at which no more candidates are asked for."""
    surprise: float
    """A candidate that scores this much less than another is e times less likely to be drawn."""


REMARKING, ANSWERING = Strictness(-0.17, 0.04), Strictness(-0.1, 0.008)


class Choice(NamedTuple):
    sentence: Sentence
    candidate: Candidate
    features: Features

    @property
    def parts(self) -> dict[str, float]:
        """What each feature added to its score."""
        return {name: WEIGHTS[name] * value for name, value in self.features.items() if value}

    @property
    def score(self) -> float:
        return sum(self.parts.values())


async def choose(request: Request, count: int = 1) -> list[Choice]:
    """Up to `count` replies, in the order in which they were drawn."""
    pool = Pool(request)
    async for candidates in proposing.propose(request):
        pool.add(candidates)
        if chosen := await pool.draw(count, least=pool.strictness.enough):
            return chosen
    if chosen := await pool.draw(count):
        return chosen
    pool.add(await proposing.last_resort(request))
    return await pool.draw(count) or pool.least_flawed(count)


class Pool:
    """The candidates so far, ranked by their score plus random noise."""

    def __init__(self, request: Request) -> None:
        self.request, self.strictness = request, ANSWERING if request.prompt else REMARKING
        self._ranked: list[tuple[float, float, Candidate, Features]] = []
        self._seen: set[Words] = set()
        self._refused: set[Words] = set()

    def add(self, candidates: Iterable[Candidate]) -> None:
        request = self.request
        for candidate in sorted(candidates, key=lambda one: -one.soundness):
            if candidate.words not in self._seen and filtering.is_eligible(request, candidate):
                self._seen.add(candidate.words)
                features = describe(request, candidate)
                score = sum([WEIGHTS[name] * value for name, value in features.items()])
                drawn = score + self.strictness.surprise * gumbel(request.options.rng)
                self._ranked.append((drawn, score, candidate, features))
        self._ranked.sort(key=lambda one: -one[0])

    async def draw(self, count: int, least: float = -inf) -> list[Choice]:
        """The best candidates that pass every rule and score at least `least`."""
        request, options, limit = self.request, self.request.options, len(self._refused) + CHECKS * count
        chosen: list[Choice] = []
        for _, score, candidate, features in self._ranked:
            if len(chosen) == count or len(self._refused) == limit:
                break
            if score < least or candidate.words in self._refused or any(filtering.flaws(request, candidate)):
                continue
            if filtering.is_blocked(options, candidate):
                continue
            if not await filtering.is_copy(request, candidate) and (
                text := filtering.spelled(options, candidate)
            ):
                chosen.append(Choice(text, candidate, features))
            else:
                self._refused.add(candidate.words)
        return chosen

    def least_flawed(self, count: int) -> list[Choice]:
        """Candidates that are safe to say, though they may be copies or have flaws."""
        request, options = self.request, self.request.options

        def badness(one: tuple[Candidate, Features]) -> tuple[float, ...]:
            names, echoes, repeats = filtering.flaws(request, one[0])
            telling = one[1]["telling words"]
            return names, echoes, not telling, repeats, -telling  # Better to repeat than to leave the topic.

        allowed = [one[2:] for one in self._ranked if not filtering.is_blocked(options, one[2])]
        best = sorted(allowed, key=badness)[: 4 * CHECKS]
        texts = ((filtering.spelled(options, one), one, features) for one, features in best)
        return list(islice((Choice(text, one, features) for text, one, features in texts if text), count))


def gumbel(rng: Random) -> float:
    """Gumbel noise. Sorting by score plus this draws each item in proportion to exp(score)."""
    return -log(rng.expovariate(1) or 1)
