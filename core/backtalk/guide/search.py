"""A beam search for answers. The chain says which words may come next, and the model which make sense."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple, TypeVar

import numpy as np

from backtalk.chain.record import Record
from backtalk.guide.reader import Position, Primer, Reader
from backtalk.guide.transitions import END, Steps, Transitions, steps_of
from backtalk.speech import memory
from backtalk.speech.candidate import Candidate, Reading
from backtalk.speech.choosing import gumbel
from backtalk.speech.features import FILLER
from backtalk.speech.lines import PLAIN, QUESTION, lines_in
from backtalk.speech.request import Request
from backtalk.speech.vocabulary import Words

Item = TypeVar("Item")

WIDTH, LONGEST = 8, 12
"""How many paths are followed at once, and for how many tokens."""
CONTRAST, MOST_LIFT = 0.6, 4.0
"""How much it counts that the prompt makes a token likelier. Without that, all is "I don't know"."""
NOISE = 0.15
WORD_GAIN, TELLING_GAIN, TOPIC_GAIN, REPEAT_LOSS = 0.45, 0.45, 1.5, 2.5
"""What a path's score gains for each new word, for its `telling` and for its share of the topic, and what it
loses for a repeat.
"""
SECOND_SENTENCE_LOSS, FILLER_LOSS = 0.7, 1.5
SIBLINGS = 3
"""The most paths, and the most answers, that begin with the same two steps."""
MARGIN = 2.0
"""A path is given up once it is this far behind the best finished answer."""
FINALISTS, RIVALS = 24, 2
"""How many finished answers are proposed, and how many plain candidates compete with them."""
OPENERS, OPENERS_BYTES = 1_000, 60_000
"""How many random messages the first words are chosen from, beside those on the topic."""
DRAWS = 100
"""The most messages that are read for one state."""


class Way(NamedTuple):
    """A sequence of steps that a path's tokens may be spelling. Several words can begin with one token."""

    steps: Steps
    """All of the path's steps, this one included."""
    tokens: tuple[int, ...]
    """Those that the step still needs."""


class Path(NamedTuple):
    """One beam of the search: the tokens so far, and each way in which the chain can go on from them."""

    score: float
    reading: Reading
    ways: Sequence[Way]


class Rival(NamedTuple):
    """A plain candidate that the model is reading, a token at a time."""

    candidate: Candidate
    reading: Reading
    at: Position
    tokens: Sequence[int]


class Search:
    """The beam search for one answer. Its methods block, and the caller reads the chain between steps."""

    def __init__(
        self, request: Request, primer: Primer, openers: Sequence[Record], rivals: Sequence[Candidate]
    ) -> None:
        assert request.prompt
        self.request, self._taken, self._asked = request, 0, set[Words]()
        self.reader = reader = Reader(primer, request.prompt.text, request.earlier)
        self.transitions = Transitions(request)
        self.transitions.add([*request.related, *request.responses.lines])
        self.transitions.add(lines_in(openers, request.habits.vocabulary, 2 * OPENERS))
        self._paths = [(Path(0, Reading(0, 0), [Way((), ())]), reader.start)]
        self._finished: dict[Steps, tuple[float, Reading]] = {}
        self._rivals: list[Rival] = []
        self._read: list[Candidate] = []
        self._stops = [reader.tokens(mark)[-1] for mark in ".!"]
        self._question, self._newline = reader.tokens("?")[-1], reader.tokens("\n")[-1]
        self._stale = request.said_lately | set(memory.runs(request.prompt.words))
        for rival in rivals:  # The model reads these too, as the search goes on.
            *steps, _ = steps_of(rival.words, rival.gaps)
            tokens = [token for step in steps for token in self._tokens(*step)]
            if len(tokens) <= LONGEST:
                self._rivals.append(Rival(rival, Reading(0, 0), reader.start, tokens))

    @property
    def is_open(self) -> bool:
        return bool(self._paths or self._rivals)

    def new_states(self) -> list[Words]:
        """The states that the next step goes on from, apart from those that have been read."""
        whole = (_sentences(way.steps)[-1] for path, _ in self._paths for way in path.ways if not way.tokens)
        states = dict.fromkeys([self.transitions.state(steps) for steps in whole if steps])
        return [state for state in states if state not in self._asked]

    def advance(self, states: Sequence[Words], records: Sequence[Record]) -> None:
        """Take the best paths one token further, given some messages that hold the new states."""
        self._taken += 1
        self._asked.update(states)
        self.transitions.add_continuations(states, records)
        moves = [move for path, at in self._paths for move in self._moves(path, at)]
        least = max([score for score, _ in self._finished.values()], default=-inf) - MARGIN
        moves.sort(key=lambda move: -move[0].score)
        moves = _varied([(move[0].ways[0].steps, move) for move in moves if move[0].score > least], WIDTH)
        moves = moves if self._taken <= LONGEST else []
        for rival, reading, at, tokens in self._rivals:
            if not tokens:
                self._read.append(rival._replace(reading=_read(reading, at, self._endings(rival.asks))))
        rivals = [one for one in self._rivals if one.tokens]
        positions = self.reader.advance(
            [(at, token) for _, at, token in moves] + [(at, tokens[0]) for _, _, at, tokens in rivals]
        )
        self._paths = [(path, at) for (path, _, _), at in zip(moves, positions, strict=False)]
        self._rivals = [
            Rival(rival, _read(reading, at, tokens[:1]), after, tokens[1:])
            for (rival, reading, at, tokens), after in zip(rivals, positions[len(moves) :], strict=True)
        ]

    def candidates(self) -> list[Candidate]:
        found = []
        ranked = sorted(self._finished, key=lambda steps: -self._finished[steps][0])
        for steps in _varied(zip(ranked, ranked, strict=True), FINALISTS):
            first, *others = map(self.transitions.candidate, _sentences(steps)[:-1])
            candidate = first.followed_by(*others) if others else first
            if candidate.soundness:
                found.append(candidate._replace(reading=self._finished[steps][1]))
        return found + self._read

    def _moves(self, path: Path, at: Position) -> Iterator[tuple[Path, Position, int]]:
        """Each token that the chain allows next. Where a sentence may end, that is noted as an answer."""
        onward: dict[int, list[Way]] = defaultdict(list)
        gains: dict[int, float] = defaultdict(float)
        for way in path.ways:
            if way.tokens:
                onward[way.tokens[0]].append(Way(way.steps, way.tokens[1:]))
                continue
            *done, sentence = _sentences(way.steps)
            gain = self._gain(way.steps) if sentence else 0
            for gap, word in self.transitions.following(sentence):
                steps = (*way.steps, (gap, word))
                if word == END:
                    self._finish(steps, path._replace(score=path.score + gain), at)
                    marks = [] if done else [self._question] if gap == QUESTION else self._stops
                    choices: list[tuple[int, ...]] = [(mark,) for mark in marks]
                else:
                    choices = [self._tokens(gap, word)]
                for first, *rest in choices:
                    onward[first].append(Way(steps, tuple(rest)))
                    gains[first] = gain - SECOND_SENTENCE_LOSS * (word == END)
        tokens = list(onward)
        likely = at.likely[tokens]
        worths = (1 - CONTRAST) * likely + CONTRAST * np.minimum(likely - at.anyway[tokens], MOST_LIFT)
        for place in np.argsort(-worths)[:WIDTH]:
            token, noise = tokens[place], gumbel(self.request.options.rng)
            score = path.score + gains[token] + float(worths[place]) + NOISE * noise
            yield Path(score, _read(path.reading, at, [token]), onward[token]), at, token

    def _finish(self, steps: Steps, path: Path, at: Position) -> None:
        """Note an answer. That the model expects it to end here counts in full."""
        reading = _read(path.reading, at, self._endings(steps[-1][0] == QUESTION))
        self._finished[steps] = (
            path.score + reading.ending - FILLER_LOSS * (len(steps) <= FILLER + 1),
            reading,
        )

    def _gain(self, steps: Steps) -> float:
        """What the last word of some steps adds: more if it is a subject here, and less if it is a repeat."""
        words = tuple([word for _, word in steps if word != END])
        word, request = words[-1], self.request
        is_stale = hash(words[-3:]) in self._stale or words[-2:] in set[Words](pairwise(words[:-1]))
        if word in words[:-1]:
            return -REPEAT_LOSS * is_stale
        gain = (
            WORD_GAIN + TELLING_GAIN * request.habits.telling(word) + TOPIC_GAIN * request.shares.get(word, 0)
        )
        return gain - REPEAT_LOSS * is_stale

    def _tokens(self, gap: str, word: bytes) -> tuple[int, ...]:
        space = "" if self.request.habits.vocabulary.is_unspaced else " "
        return self.reader.tokens(f"{gap.strip(PLAIN)}{space}{word.decode()}")

    def _endings(self, asks: bool) -> list[int]:
        return [self._question] if asks else [*self._stops, self._newline]


def _varied(ranked: Iterable[tuple[Steps, Item]], count: int) -> list[Item]:
    """The first of some paths or answers, leaving out those that begin as too many others do."""
    seen = Counter[Steps]()
    kept = []
    for steps, item in ranked:
        seen[steps[:2]] += 1
        if seen[steps[:2]] <= SIBLINGS:
            kept.append(item)
    return kept[:count]


def _read(reading: Reading, at: Position, tokens: Sequence[int]) -> Reading:
    """A reading, extended by the chance that any one of these tokens comes next."""
    likely, anyway = (float(np.logaddexp.reduce(row[list(tokens)])) for row in (at.likely, at.anyway))
    return Reading(reading.likelihood + likely, reading.lift + min(likely - anyway, MOST_LIFT), likely)


def _sentences(steps: Steps) -> list[Steps]:
    """The finished sentences of some steps, and then the unfinished one, which may be empty."""
    ends = [at + 1 for at, (_, word) in enumerate(steps) if word == END]
    return [steps[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]
