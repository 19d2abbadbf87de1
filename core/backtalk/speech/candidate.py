"""Something that the bot might say: one or two sentences, made of pieces of what people wrote."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.speech.lines import Line
from backtalk.speech.seams import Place, soundness
from backtalk.speech.vocabulary import Vocabulary, Words


class Piece(NamedTuple):
    """The words of a line from `start` to `end`. A piece that begins its line begins a sentence."""

    line: Line
    start: int
    end: int


class Reading(NamedTuple):
    """What the guide's model makes of an answer."""

    likelihood: float
    """The log of its probability after the prompt."""
    lift: float
    """How much higher that log is than it would be with no prompt."""
    ending: float = 0
    """The log of the probability that it ends where it does."""
    sense: float = 0
    """How sensible and specific it looks from the model's hidden states."""


class Candidate(NamedTuple):
    words: Words
    pieces: tuple[Piece, ...]
    soundness: float = 1
    """The chance that the grammar survives its seams."""
    reading: Reading | None = None

    @classmethod
    def of(cls, pieces: Sequence[Piece], order: int, vocabulary: Vocabulary) -> Self:
        """The sentence of some pieces, each of which goes on from the state in which the last one ends."""
        chance = 1.0
        for head, tail in pairwise(pieces):
            size = min(order, head.end, tail.start)
            places = (
                Place.of(head.line, head.end - size, head.end),
                Place.of(tail.line, tail.start - size, tail.start),
            )
            chance *= soundness(*places, vocabulary)
        words = tuple([word for line, start, end in pieces for word in line.words[start:end]])
        return cls(words, tuple(pieces), chance)

    @classmethod
    def of_line(cls, line: Line) -> Self:
        return cls(line.words, (Piece(line, 0, len(line.words)),))

    def followed_by(self, other: "Candidate") -> "Candidate":
        return Candidate(
            self.words + other.words, self.pieces + other.pieces, self.soundness * other.soundness
        )

    @property
    def asks(self) -> bool:
        return any(piece.line.asks for piece in self.pieces)

    @property
    def gaps(self) -> str:
        """The kind of gap after each word of a single sentence. At a seam it is the later piece's."""
        gaps = ""
        for line, start, end in self.pieces:
            gaps = gaps[:-1] + line.gaps[max(start - 1, 0) : end]
        return gaps

    @property
    def names(self) -> set[bytes]:
        """Those of its words that name someone."""
        return {
            name
            for line, start, end in self.pieces
            for at, name in line.names.items()
            if start <= at - line.first < end
        }

    def walks(self) -> Iterator[tuple[Excerpt, Trail]]:
        """Each of its sentences, as a walk through the messages that it comes from."""
        openings = [at for at, piece in enumerate(self.pieces) if not piece.start]
        for first, following in zip(openings, [*openings[1:], None], strict=True):
            pieces = self.pieces[first:following]
            trail: Trail = []
            offset = 0
            for piece in pieces:
                line, start, end = piece
                is_last = piece is pieces[-1]  # A trail ends with the place of the sentence's end.
                trail += range(offset + line.first + start, offset + line.first + end + is_last)
                offset += line.record.words.count(b" ")
            yield Excerpt([piece.line.record for piece in pieces]), trail
