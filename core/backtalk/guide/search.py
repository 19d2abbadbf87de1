"""A beam search for answers. The chain says which words may come next, and the model which make sense."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from backtalk.chain.record import Record
from backtalk.guide.reader import Position, Primer, Reader
from backtalk.guide.transitions import END, Steps, Transitions, steps_of
from backtalk.speech import memory
from backtalk.speech.candidate import Candidate, Reading
from backtalk.speech.choosing import gumbel
from backtalk.speech.lines import PLAIN, QUESTION, lines_in
from backtalk.speech.request import Request
from backtalk.speech.vocabulary import Words

WIDTH, LONGEST = 8, 12
"""How many paths are followed at once, and for how many tokens."""
REACH = 4.5
"""A path is dropped when its `promise` is this much less than the best so far."""
CONTRAST = 0.6
"""How much it counts that the prompt makes a token likelier. Without that, all is "I don't know"."""
NOISE = 0.15
WORD_GAIN, TELLING_GAIN, REPEAT_LOSS, SECOND_SENTENCE_LOSS = 0.45, 0.55, 2.5, 1.0
"""What a path's score gains for each new word and for its `telling`, and what it loses for other things."""
SENSE_GAIN = 15
"""What it gains for the `sense` of what it has said so far."""
SIBLINGS = 3
"""The most paths that begin with the same two steps."""
RIVALS, LONGEST_RIVAL = 1, 16
"""How many plain answers compete with the search's own, and the most tokens that one may have."""
OPENERS, OPENERS_BYTES = 1_000, 60_000
"""How many random messages the first words are chosen from, beside those on the topic."""
DRAWS = 50
"""The most messages that are read for one state."""


class Way(NamedTuple):
    """A sequence of steps that a path's tokens may be spelling. Several words can begin with one token."""

    steps: Steps
    """All of the path's steps, this one included."""
    tokens: tuple[int, ...]
    """Those that the step still needs."""


class Path(NamedTuple):
    """One beam of the search: each way in which the chain can go on from its tokens so far."""

    score: float
    ways: Sequence[Way]


class Move(NamedTuple):
    """A token that could be read next, and the path that it would make."""

    promise: float
    """The path's score, plus a gain for its `sense` at this point alone."""
    at: Position
    token: int
    path: Path


class Search:
    """The beam search for one answer. Its methods block, and the caller reads the chain between steps."""

    def __init__(
        self, request: Request, primer: Primer, openers: Sequence[Record], rivals: Sequence[Candidate]
    ) -> None:
        assert request.prompt
        self.request, self._taken, self._asked = request, 0, set[Words]()
        self.reader = Reader(primer, request.prompt.text, request.earlier)
        self.transitions = Transitions(request)
        self.transitions.add([*request.related, *request.responses.lines])
        self.transitions.add(lines_in(openers, request.habits.vocabulary, 2 * OPENERS))
        self._paths = [(Path(0, [Way((), ())]), self.reader.start)]
        self._best = -inf
        self._finished: dict[Steps, Reading] = {}
        self._stale = request.said_lately | set(memory.runs(request.prompt.words))
        self._rivals = self._read(rivals)

    @property
    def is_open(self) -> bool:
        return bool(self._paths)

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
        moves.sort(key=lambda move: -move.promise)
        self._best = max([self._best, *(move.promise for move in moves[:1])])
        hopeful = (move for move in _varied(moves) if move.promise > self._best - REACH)
        moves = list(islice(hopeful, WIDTH if self._taken <= LONGEST else 0))
        positions = self.reader.advance([(move.at, [move.token]) for move in moves])
        self._paths = [(move.path, at) for move, at in zip(moves, positions, strict=True)]

    def candidates(self) -> list[Candidate]:
        """Every answer that the search passed through, and the rivals."""
        found = []
        for steps, reading in self._finished.items():
            first, *others = map(self.transitions.candidate, _sentences(steps)[:-1])
            candidate = first.followed_by(*others) if others else first
            if candidate.soundness:
                found.append(candidate._replace(reading=reading))
        return found + self._rivals

    def _read(self, rivals: Sequence[Candidate]) -> list[Candidate]:
        """Those plain candidates that are short enough, each with the model's reading."""
        spelled = [(one, steps_of(one.words, one.gaps)[:-1]) for one in rivals]
        runs = [(one, [token for step in steps for token in self._tokens(*step)]) for one, steps in spelled]
        runs = [(one, run) for one, run in runs if len(run) <= LONGEST_RIVAL]
        ends = self.reader.advance([(self.reader.start, run) for _, run in runs])
        return [
            one._replace(reading=self.reader.reading(at, one.asks))
            for (one, _), at in zip(runs, ends, strict=True)
        ]

    def _moves(self, path: Path, at: Position) -> Iterator[Move]:
        """The best tokens that the chain allows next. Each finished word is also noted as an answer's end."""
        reader = self.reader
        onward: dict[int, list[tuple[Steps, Steps, tuple[int, ...]]]] = defaultdict(list)
        gains: dict[int, float] = defaultdict(float)
        for way in path.ways:
            if way.tokens:
                onward[way.tokens[0]].append((way.steps, (), way.tokens))
                continue
            *done, sentence = _sentences(way.steps)
            gain = self._gain(way.steps) if sentence else 0
            for gap, word in self.transitions.following(sentence):
                if word == END:
                    self._finished[*way.steps, (gap, word)] = reader.reading(at, gap == QUESTION)
                    marks = [] if done else [reader.question] if gap == QUESTION else reader.stops
                    runs: list[tuple[int, ...]] = [(mark,) for mark in marks]
                else:
                    runs = [self._tokens(gap, word)]
                for run in runs:
                    onward[run[0]].append((way.steps, ((gap, word),), run))
                    gains[run[0]] = gain - SECOND_SENTENCE_LOSS * (word == END)
        tokens = list(onward)
        worths = (1 - CONTRAST) * at.likely[tokens] + CONTRAST * at.lifts[tokens]
        sense = SENSE_GAIN * reader.sense(at)
        for place in np.argsort(-worths)[:WIDTH]:
            token, noise = tokens[place], gumbel(self.request.options.rng)
            score = path.score + gains[token] + float(worths[place]) + NOISE * noise
            ways = [Way(steps + step, run[1:]) for steps, step, run in onward[token]]
            yield Move(score + sense, at, token, Path(score, ways))

    def _gain(self, steps: Steps) -> float:
        """What the last word of some steps adds: more if it is a subject here, and less if it is a repeat."""
        words = tuple([word for _, word in steps if word != END])
        is_stale = hash(words[-3:]) in self._stale or words[-2:] in set[Words](pairwise(words[:-1]))
        gain = WORD_GAIN + TELLING_GAIN * self.request.habits.telling(words[-1])
        return gain * (words[-1] not in words[:-1]) - REPEAT_LOSS * is_stale

    def _tokens(self, gap: str, word: bytes) -> tuple[int, ...]:
        space = "" if self.request.habits.vocabulary.is_unspaced else " "
        return self.reader.tokens(f"{gap.strip(PLAIN)}{space}{word.decode()}")


def _varied(moves: Iterable[Move]) -> Iterator[Move]:
    """Leave out the moves whose paths begin as too many earlier ones do."""
    seen = Counter[Steps]()
    for move in moves:
        seen[opening := move.path.ways[0].steps[:2]] += 1
        if seen[opening] <= SIBLINGS:
            yield move


def _sentences(steps: Steps) -> list[Steps]:
    """The finished sentences of some steps, and then the unfinished one, which may be empty."""
    ends = [at + 1 for at, (_, word) in enumerate(steps) if word == END]
    return [steps[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]
