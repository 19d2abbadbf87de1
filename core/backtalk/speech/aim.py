"""What a sentence should be like, and how well a draft meets that."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import inf, log

from backtalk.speech.draft import Draft
from backtalk.speech.habits import Habits
from backtalk.speech.lines import BRACKET, COLON, PAUSE, QUESTION, STOP, Line
from backtalk.speech.material import Need
from backtalk.speech.vocabulary import Words

LONGEST_HALF = 10


class Aim(ABC):
    """Merits are in nats, roughly: a point makes a sentence e times as likely to be a good one."""

    needs_tried: int
    draws: int
    caution: float
    """How much a doubtful seam costs."""

    def __init__(self, habits: Habits, weights: Mapping[bytes, float], nameable: Collection[bytes]) -> None:
        self.habits, self.weights, self.nameable = habits, weights, nameable

    def coverage(self, words: Iterable[bytes]) -> float:
        weights = self.weights
        return sum([weights[word] for word in weights.keys() & words])

    @abstractmethod
    def value(self, words: Words) -> float:
        """What some words would bring to a sentence."""

    @abstractmethod
    def needs(self, leads: Sequence[Line], order: int) -> list[Need]:
        """What the most promising halves of some lines lack, best first, and no more than will be tried."""

    @abstractmethod
    def fit(self, draft: Draft) -> float:
        """How well a draft serves the purpose, however it is written."""

    def merit(self, draft: Draft) -> float:
        if (fit := self.fit(draft)) == -inf or not draft.names.issubset(self.nameable):
            return -inf
        words, gaps = draft.words, draft.gaps
        is_cut_short = gaps[-1] in (PAUSE, COLON) or (
            hash(words[-1]) in self.habits.vocabulary.dangling and gaps[-1] not in (STOP, QUESTION)
        )
        repeats = len(words) - len(set(words))
        return (
            fit
            + self.caution * log(draft.soundness)
            - 0.5 * gaps.count(BRACKET)
            - 0.2 * repeats
            - 2 * is_cut_short
        )
