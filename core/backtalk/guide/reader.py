"""Asking the model how likely each next token is, after the prompt and after none. Every call blocks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtalk.guide.model import Model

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


class Position(NamedTuple):
    """A point in a reply. It is in the tree twice: under the prompt, and under no prompt."""

    nodes: tuple[int, int]
    likely: NDArray[np.float32]
    """The log probability of each next token, after the prompt."""
    anyway: NDArray[np.float32]
    """The same, after no prompt."""


class Primer:
    """The model's state after the preamble, which is computed once and holds no user's text."""

    def __init__(self, model: Model) -> None:
        self.model, self.tree = model, model.tree()
        preamble, blank = model.encode([PREAMBLE, NO_PROMPT + ANSWERER])
        tokens = [*model.opening, *preamble, *blank]
        self.preamble_end, self.unprompted_end = len(tokens) - len(blank) - 1, len(tokens) - 1
        self._opening, self.anyway = self.tree.add(
            tokens, range(-1, self.unprompted_end), [self.preamble_end, self.unprompted_end]
        )

    def cost(self, line: str) -> float:
        """The nats that the model needs to spell a line of chat."""
        tree, [(first, *rest)] = self.tree.copy(), self.model.encode([f" {line}"])
        rows = tree.add(
            [first, *rest][:-1], [self.preamble_end, *range(len(tree), len(tree) + len(rest))][:-1]
        )
        return -float(self._opening[first] + rows[range(len(rest)), rest].sum())


class Reader:
    """The model's state for one answer. What it computes from the prompt is dropped with it."""

    def __init__(self, primer: Primer, prompt: str, earlier: str = "") -> None:
        self._model, self._tree = primer.model, primer.tree.copy()
        self._tokens: dict[str, tuple[int, ...]] = {}
        said, before, asker, answerer = self._model.encode([f" {prompt}", f" {earlier}", ASKER, ANSWERER])
        said = said[:MOST_TOKENS]
        before = before[: MOST_TOKENS - len(said)] if earlier else []
        tokens, first = [*before, *asker * bool(before), *said, *answerer], len(self._tree)
        [likely] = self._tree.add(
            tokens, [primer.preamble_end, *range(first, first + len(tokens) - 1)], wanted=[-1]
        )
        self.start = Position((len(self._tree) - 1, primer.unprompted_end), likely, primer.anyway)

    def tokens(self, text: str) -> tuple[int, ...]:
        if (tokens := self._tokens.get(text)) is None:
            tokens = self._tokens[text] = tuple(self._model.encode([text])[0])
        return tokens

    def advance(self, moves: Sequence[tuple[Position, int]]) -> list[Position]:
        """The position after each token, in one pass."""
        first = len(self._tree)
        rows = self._tree.add(
            [token for _, token in moves for _ in range(2)], [node for at, _ in moves for node in at.nodes]
        )
        return [
            Position((first + at, first + at + 1), rows[at], rows[at + 1]) for at in range(0, len(rows), 2)
        ]
