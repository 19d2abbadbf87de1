"""Asking the model how likely each next token is, after the prompt and after none. Every call blocks."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtalk.guide.model import Model
from backtalk.speech.candidate import Reading

Vector = NDArray[np.float32]

# The model goes on in the manner of this made-up chat. It is in lower case, as the chain's words are.
PREAMBLE = """\
friends chatting online. alex is cheeky, and always has a witty answer.

sam: i burned my toast again
alex: congrats, you invented charcoal

sam: do you like snakes?
alex: no, they never pay for lunch

sam: you're so slow
alex: i'm not slow, i'm just very relaxed

sam: summer or winter
alex: winter, because i hate going outside

sam: thanks for the ride
alex: no problem, you owe me a car

sam: my exam is tomorrow
alex: good luck! you should probably start studying

sam:"""
ASKER, ANSWERER = "\nsam:", "\nalex:"
NO_PROMPT = " ..."
MOST_TOKENS = 48
"""Of the prompt and of the line before it, together."""
MOST_LIFT, MOST_LIFT_OF_ECHO = 4.0, 1.5
"""A prompt makes its own tokens far likelier, whether or not it makes sense to say them again."""
JUDGES = Path(__file__).with_name("judges.json")
"""By a model's fingerprint, the weights that turn `summary` into `sense`. `benchmarks/judge.py` fits them."""


class Position(NamedTuple):
    """A point in a reply. It is in the tree twice: under the prompt, and under no prompt."""

    nodes: tuple[int, int]
    likely: Vector
    """The log probability of each next token, after the prompt."""
    lifts: Vector
    """How much higher each of those is than it would be after no prompt."""
    likelihood: float = 0
    lift: float = 0
    """These two are the sums for the reply's tokens so far."""
    states: tuple[Vector, ...] = ()
    """The model's hidden state at each of those tokens."""

    @property
    def summary(self) -> Vector:
        """One vector for the reply so far, which is what a judge sees."""
        summary: Vector = self.states[-1] + 2 * sum(self.states) / len(self.states)
        return summary


class Primer:
    """The model's state after the preamble, which is computed once and holds no user's text."""

    def __init__(self, model: Model) -> None:
        self.model, self.tree = model, model.tree()
        preamble, blank = model.encode([PREAMBLE, NO_PROMPT + ANSWERER])
        tokens = [*model.opening, *preamble, *blank]
        self.preamble_end, self.unprompted_end = len(tokens) - len(blank) - 1, len(tokens) - 1
        (self._opening, self.unprompted), states = self.tree.add(
            tokens, range(-1, self.unprompted_end), [self.preamble_end, self.unprompted_end]
        )
        weights = json.loads(JUDGES.read_bytes()).get(model.fingerprint, np.zeros_like(states[0]))
        self.judge: Vector = np.array(weights, np.float32)

    def cost(self, line: str) -> float:
        """The nats that the model needs to spell a line of chat."""
        tree, [(first, *rest)] = self.tree.copy(), self.model.encode([f" {line}"])
        rows, _ = tree.add(
            [first, *rest][:-1], [self.preamble_end, *range(len(tree), len(tree) + len(rest))][:-1]
        )
        return -float(self._opening[first] + rows[range(len(rest)), rest].sum())


class Reader:
    """The model's state for one answer. What it computes from the prompt is dropped with it."""

    def __init__(self, primer: Primer, prompt: str, earlier: str = "") -> None:
        self._model, self._tree, self._judge = primer.model, primer.tree.copy(), primer.judge
        self._tokens: dict[str, tuple[int, ...]] = {}
        said, before, asker, answerer = self._model.encode([f" {prompt}", f" {earlier}", ASKER, ANSWERER])
        said = said[:MOST_TOKENS]
        before = before[: MOST_TOKENS - len(said)] if earlier else []
        tokens, first = [*before, *asker * bool(before), *said, *answerer], len(self._tree)
        [likely], _ = self._tree.add(
            tokens, [primer.preamble_end, *range(first, first + len(tokens) - 1)], wanted=[-1]
        )
        self._most_lift = np.full_like(likely, MOST_LIFT)
        self._most_lift[said] = 0  # An answer that opens with an echo is seldom a good one.
        lifts = np.minimum(likely - primer.unprompted, self._most_lift)
        self._most_lift[said] = MOST_LIFT_OF_ECHO
        self.start = Position((len(self._tree) - 1, primer.unprompted_end), likely, lifts)
        self.stops, self.question = [self.tokens(mark)[-1] for mark in ".!"], self.tokens("?")[-1]

    def tokens(self, text: str) -> tuple[int, ...]:
        if (tokens := self._tokens.get(text)) is None:
            tokens = self._tokens[text] = tuple(self._model.encode([text])[0])
        return tokens

    def advance(self, moves: Sequence[tuple[Position, Sequence[int]]]) -> list[Position]:
        """The position after each run of tokens, in one pass."""
        first = len(self._tree)
        parents: list[int] = []
        for at, run in moves:
            parents += [*at.nodes, *range(first + len(parents), first + len(parents) + 2 * len(run) - 2)]
        rows, states = self._tree.add([token for _, run in moves for token in run for _ in range(2)], parents)
        positions, row = [], 0
        for at, run in moves:
            for token in run:
                at = Position(
                    (first + row, first + row + 1),
                    rows[row],
                    np.minimum(rows[row] - rows[row + 1], self._most_lift),
                    at.likelihood + float(at.likely[token]),
                    at.lift + float(at.lifts[token]),
                    (*at.states, states[row]),
                )
                row += 2
            positions.append(at)
        return positions

    def sense(self, at: Position) -> float:
        """How good a reply looks to the model's judge. It is 0 if the model has none."""
        return float(self._judge @ at.summary) if at.states else 0

    def reading(self, at: Position, asks: bool) -> Reading:
        """What the model makes of a reply that ends here, as a question or as a statement."""
        endings = [self.question] if asks else [*self.stops, self.tokens("\n")[-1]]
        return Reading(at.likelihood, at.lift, float(np.logaddexp.reduce(at.likely[endings])), self.sense(at))
