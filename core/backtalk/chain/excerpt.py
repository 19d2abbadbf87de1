"""A few of a chain's messages, laid end to end in memory. Any walk through them is a walk of the chain."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from random import Random
from struct import Struct

from backtalk.chain.indexes import START
from backtalk.chain.record import Record

Trail = list[int]
"""A sentence, as the position of each word and then of its end. What lies before each position in its own
message is the sentence's previous word, so the spelling and the gap found there fit."""

STEP = Struct("<HI")
LONGEST_WALK = 2_000
# These bound the work of both walkers. `walk.lua` explains them.
WALK_BUDGET, ROAMING, STEP_BYTES = 3_000, 600, 100


class Excerpt:
    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self._starts = [0, *accumulate([record.words.count(b" ") for record in records])]
        self._found: dict[tuple[bytes, ...], list[int]] = {}

    @cached_property
    def text(self) -> bytes:
        return b"".join([record.words for record in self.records])

    @cached_property
    def words(self) -> list[bytes]:
        return (self.text + START).split(b" ")  # Each sentence ends where the next starts, the last one too.

    def unpack_trail(self, packed: bytes) -> Trail:
        records, starts = self.records, self._starts
        return [
            starts[at] + records[at].words.count(b" ", 0, offset) for at, offset in STEP.iter_unpack(packed)
        ]

    def runs(self, trail: Trail) -> list[tuple[Record, int, int]]:
        """Each stretch of a sentence that is from one record, with its first and last word's place there."""
        records, starts, runs = self.records, self._starts, []
        first = previous = trail[0]
        for position in trail[1:]:
            if position - previous != 1:
                at = bisect_right(starts, previous) - 1
                runs.append((records[at], first - starts[at], previous - starts[at]))
                first = position
            previous = position
        last = previous - 1  # The trail's last position is the sentence's end.
        at = bisect_right(starts, last) - 1
        return [*runs, (records[at], min(first, last) - starts[at], last - starts[at])]

    @cached_property
    def _positions(self) -> dict[bytes, list[int]]:
        positions = defaultdict(list)
        for position, word in enumerate(self.words[:-1]):
            positions[word].append(position)
        return dict(positions)

    def occurrences(self, phrase: Sequence[bytes]) -> list[int]:
        if (known := self._found.get(key := tuple(phrase))) is not None:
            return known
        words, found = self.words, self._positions.get(phrase[0], [])
        for offset, word in enumerate(phrase[1:], 1):
            found = [position for position in found if words[position + offset] == word]
        return self._found.setdefault(key, found)

    def counts(self) -> Counter[bytes]:
        counts = Counter(self.words)
        del counts[START]
        return counts

    def walk(self, start: bytes, *, order: int, walks: int, rng: Random) -> list[Trail]:
        """What `Chain.walk` would do if these were the channel's only messages.

        Redis has no index of one author's words, and building one there would hold it up at every call.
        """
        origins = self.occurrences(start.split(b" "))
        trails, budget = [], float(WALK_BUDGET)
        for _ in range(walks if origins else 0):
            trail, spent = self._grow(rng.choice(origins), start, order, rng)
            if len(trail) <= LONGEST_WALK:
                trails.append(trail)
            if (budget := budget - spent) <= 0:
                break
        return trails

    def _grow(self, origin: int, start: bytes, order: int, rng: Random) -> tuple[Trail, float]:
        origin += start == START
        trail = list(range(origin, origin + start.count(b" ") + 1))
        said = [self.words[position] for position in trail]
        spent = 0.0

        def draw(state: list[bytes], at_hand: int) -> int:
            nonlocal spent
            spent += 1
            if len(state) < order or spent > ROAMING:
                return at_hand
            position = rng.choice(self.occurrences(state))
            spent += len(self.records[bisect_right(self._starts, position) - 1].words) / STEP_BYTES
            return position

        while len(trail) <= LONGEST_WALK:
            state = said[-order:]
            drawn, onward = draw(state, trail[-1] - len(state) + 1) + len(state), trail[-1] + 1
            trail.append(onward if self.words[onward] == self.words[drawn] else drawn)
            if self.words[trail[-1]] == START:
                break
            said.append(self.words[trail[-1]])
        while start != START and len(trail) <= LONGEST_WALK:
            trail[0] = draw(said[:order], trail[0])
            if self.words[trail[0] - 1] == START:
                break
            trail.insert(0, trail[0] - 1)
            said.insert(0, self.words[trail[0]])
        return trail, spent
