"""A part of the chain in memory: which steps follow each state in some lines, and where."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq

from backtalk.chain.indexes import START
from backtalk.chain.record import Record, spaced
from backtalk.speech.candidate import Candidate, Piece
from backtalk.speech.lines import BRACKET, PLAIN, QUESTION, STOP, Line, lines_in
from backtalk.speech.request import Request
from backtalk.speech.vocabulary import Words
from backtalk.text.tokens import fold
from backtalk.text.withholding import HOLE

Step = tuple[str, bytes]
"""The kind of gap before a word, and the word."""
Steps = tuple[Step, ...]

END = START
"""The word that ends a sentence."""
HOLE_WORD = fold(HOLE).encode()
NEW_LINES = 20
"""The most messages that are taken apart for one state."""


def steps_of(words: Words, gaps: str) -> Steps:
    """A sentence's steps. Its end is that of a question or of a statement, however it was marked."""
    closing = (
        QUESTION if words[-1].startswith(b"?") else gaps[-1] if gaps[-1] in (QUESTION, BRACKET) else STOP
    )
    return tuple(zip(PLAIN + gaps[:-1] + closing, (*words, END), strict=True))


class Transitions:
    """The steps that follow each state in the lines that one search has read.

    The model knows where a sentence can begin and end, so here one may begin and end at almost any word.
    Its first states are therefore shorter than the chain's order.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self._places: dict[Words, dict[Step, list[tuple[Line, Steps, int]]]] = defaultdict(dict)
        self._known: set[Record] = set()

    def add(self, lines: Iterable[Line]) -> None:
        """Take in some lines, apart from steps to a bracket or to the name of someone absent."""
        for line in lines:
            self._known.add(line.record)
            absent = {
                at - line.first for at, name in line.names.items() if name not in self._request.nameable
            }
            for at, step in enumerate(steps := steps_of(line.words, line.gaps)):
                if step[0] != BRACKET and at not in absent:
                    place = line, steps, at
                    for start in range(max(at - self._request.options.order, 0), at):
                        self._places[line.words[start:at]].setdefault(step, []).append(place)
                    if step[1] != END and (not at or self._can_cut(line, at, left_out=at - 1)):
                        self._places[()].setdefault((PLAIN, step[1]), []).append(place)

    def add_continuations(self, states: Iterable[Words], records: Sequence[Record]) -> None:
        """Add those messages that continue one of the states with a word that is not known there yet."""
        for state in states:
            needle, seen = spaced(state), {word for _, word in self._places[state]}
            news = {}
            for record in records:
                _, found, rest = (b" " + record.words).partition(needle)
                if (
                    found
                    and (word := rest.partition(b" ")[0] or END) not in seen
                    and record not in self._known
                ):
                    news[word] = record
            self.add(lines_in(list(news.values())[:NEW_LINES], self._request.habits.vocabulary))

    def state(self, steps: Steps) -> Words:
        """The state that a sentence is in after these steps."""
        return tuple([word for _, word in steps[-self._request.options.order :]])

    def following(self, steps: Steps) -> Iterable[Step]:
        """Each step that may come next in a sentence that begins so."""
        known = self._places[self.state(steps)]
        return {**known, (STOP, END): None} if steps else known

    def candidate(self, sentence: Steps) -> Candidate:
        """A finished sentence, in as few pieces as cover it. One that ends in a stump has no soundness."""
        pieces, done, is_stump = [], 0, False
        while done < len(sentence) and (
            places := self._places[self.state(sentence[:done])].get(sentence[done])
        ):
            rest = sentence[done + 1 :]
            runs = [
                (1 + sum(takewhile(bool, map(eq, rest, steps[at + 1 :]))), not at) for _, steps, at in places
            ]
            (run, _), (line, _, at) = max(runs), places[runs.index(max(runs))]
            if not done:
                line, at = line.cropped(at, len(line.words)), 0
            pieces.append(Piece(line, at, min(at + run, len(line.words))))
            done += run
        if done < len(sentence):  # No line ends here.
            line, start, end = pieces.pop()
            is_stump = end == len(line.words) or not self._can_cut(line, end, left_out=end)
            pieces.append(Piece(line.cropped(0, end), start, end))
        candidate = Candidate.of(pieces, self._request.options.order, self._request.habits.vocabulary)
        return candidate._replace(soundness=0) if is_stump else candidate

    def _can_cut(self, line: Line, at: int, left_out: int) -> bool:
        """Whether a line may be cut before a word, given which of the two words at the cut is left out.

        The rest would be a stump without a name or a hole, and a word might be split where it has no spaces.
        """
        gap = line.gaps[at - 1]
        if gap == BRACKET or (gap == PLAIN and self._request.habits.vocabulary.is_unspaced):
            return False
        return line.first + left_out not in line.names and HOLE_WORD not in line.words[left_out]
