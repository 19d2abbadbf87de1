"""What a sentence should be like, and how well a draft meets that."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from math import inf, log

from backtalk.chain.record import spaced
from backtalk.speech.draft import Draft
from backtalk.speech.habits import Habits
from backtalk.speech.lines import BRACKET, COLON, PAUSE, PLAIN, QUESTION, STOP, Line
from backtalk.speech.material import Need
from backtalk.speech.prompt import Prompt
from backtalk.speech.splicing import states
from backtalk.speech.vocabulary import BLANK, Words

LONGEST_HALF = 10
MIRRORED = 0.25
OFF_TOPIC = 0.35
"""An answer with less than this share of the most telling word's weight has missed the point."""


class Aim(ABC):
    """Merits are in nats, roughly: a point makes a sentence e times as likely to be a good one."""

    needs_tried: int
    draws: int
    caution: float
    """How much a doubtful seam costs."""

    def __init__(self, habits: Habits, weights: Mapping[bytes, float], nameable: Collection[bytes]) -> None:
        self.habits, self.weights, self.nameable = habits, weights, nameable

    def coverage(self, words: Iterable[bytes]) -> float:
        return sum([self.weights[word] for word in self.weights.keys() & words])

    @abstractmethod
    def value(self, words: Words) -> float:
        """What some words would bring to a sentence."""

    @abstractmethod
    def needs(self, leads: Sequence[Line], order: int) -> list[Need]:
        """What the most promising halves of some lines lack, best first."""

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


class Remark(Aim):
    """A sentence of a natural length that holds a phrase, or else some of the weighted words."""

    caution = 10

    def __init__(
        self, habits: Habits, phrase: Words, weights: Mapping[bytes, float], prompt: Prompt | None = None
    ) -> None:
        super().__init__(habits, weights, {name for word in weights for name in (word, b"@" + word)})
        self.phrase, self.prompt = phrase, prompt
        self.needs_tried, self.draws = (16, 160) if weights else (2, 30)

    def value(self, words: Words) -> float:
        return 4 * self.coverage(words) - abs(len(words) / self.habits.length - 0.7)

    def needs(self, leads: Sequence[Line], order: int) -> list[Need]:
        worth: dict[Need, float] = {}
        for line in leads:
            for at, state in enumerate(states(line.words, order)):
                if LONGEST_HALF < at < len(line.words) - LONGEST_HALF:
                    continue
                ease = (not at or line.gaps[at - 1] != PLAIN) - line.shape.count(BLANK, at, at + order)
                for is_start, half in ((False, line.words[: at + order]), (True, line.words[at:])):
                    if order < len(half) <= LONGEST_HALF and self._suits(half):
                        worth[Need(state, is_start)] = ease + self.value(half) / 2
        return sorted(worth, key=worth.__getitem__, reverse=True)

    def fit(self, draft: Draft) -> float:
        words = draft.words
        if not self._suits(words) or (self.prompt and self.prompt.is_echoed_by(words, draft.asks)):
            return -inf
        unfamiliar = sum([hash(word) not in self.habits.vocabulary.shares for word in words])
        oddness = 0.7 * log(len(words) / self.habits.length) ** 2 + 0.1 * unfamiliar
        return 3 * self.coverage(words) - oddness - self.habits.is_greeting(words)

    def _suits(self, words: Words) -> bool:
        if self.phrase:
            return spaced(self.phrase) in spaced(words)
        return not self.weights or self.coverage(words) > 0


class Costs(dict[bytes, float]):
    """What each word costs an answer: more, the likelier it is to change the subject."""

    def __init__(self, habits: Habits) -> None:
        self.habits = habits

    def __missing__(self, word: bytes) -> float:
        habits = self.habits
        telling = habits.telling.get(hash(word), 1 if hash(word) in habits.vocabulary.shares else 2)
        self[word] = cost = 0.6 / habits.length + 0.2 * min(telling, 2.5)
        return cost


class Answer(Aim):
    """A short sentence on the prompt's topic and on little else, best with a reaction before it."""

    needs_tried, draws, caution = 36, 360, 6

    def __init__(
        self, habits: Habits, weights: Mapping[bytes, float], prompt: Prompt, openings: Collection[bytes] = ()
    ) -> None:
        """`openings` are the first words of what people have answered to such a question."""
        super().__init__(habits, weights, prompt.nameable)
        self.prompt, self.openings = prompt, openings
        self.heaviest = max(weights.values(), default=0)
        self.total = sum(weights.values()) or 1
        self.pairs = {pair: self.coverage(pair) / self.total - 0.1 for pair in pairwise(prompt.words)}
        self.pleasantries = {word for word in prompt.words if hash(word) in habits.social}
        self.costs = Costs(habits)
        self.costs.update(dict.fromkeys(weights, 0.0))
        # "I" is answered with "you", and "do you" with "I".
        self.costs.update(
            {word: MIRRORED for word in prompt.gist[:2] if hash(word) in habits.vocabulary.letters}
        )

    def expect(self, leads: Sequence[Line]) -> None:
        """Words that keep the topic's company do not stray from it."""
        for word, count in Counter(word for line in leads for word in set(line.words)).items():
            if count > 2 and hash(word) not in self.habits.vocabulary.letters:
                self.costs[word] /= 3

    def worth(self, coverage: float) -> float:
        return 1.8 * log((coverage + 0.02 * self.total) / self.total**0.4)

    def value(self, words: Words) -> float:
        return self.worth(self.coverage(words)) - sum(map(self.costs.__getitem__, words))

    def needs(self, leads: Sequence[Line], order: int) -> list[Need]:
        worth: dict[Need, float] = {}
        for line in leads:
            gains = [0, *accumulate([self.weights.get(word, 0) for word in line.words])]
            costs = [0, *accumulate(map(self.costs.__getitem__, line.words))]
            for at, state in enumerate(states(line.words[:-1], order)):
                end = at + order
                if at and end <= LONGEST_HALF and gains[end]:
                    need = Need(state, is_start=False)
                    worth[need] = max(self.worth(gains[end]) - costs[end], worth.get(need, -inf))
                if len(line.words) - end <= LONGEST_HALF and gains[-1] > gains[at]:
                    need, opens = Need(state, is_start=True), not at or line.gaps[at - 1] != PLAIN
                    value = self.worth(gains[-1] - gains[at]) - costs[-1] + costs[at] + opens
                    worth[need] = max(value, worth.get(need, -inf))
        return sorted(worth, key=worth.__getitem__, reverse=True)

    def fit(self, draft: Draft) -> float:
        words = draft.words
        if self.coverage(words) <= OFF_TOPIC * self.heaviest or self.prompt.is_echoed_by(words, draft.asks):
            return -inf
        return (
            self.value(words)
            + self._opening(draft)
            - 1.5 * (not self.pleasantries.isdisjoint(words[self.habits.is_greeting(words) :]))
            + min(sum(self.pairs.get(pair, 0) for pair in pairwise(words)), 1)
            - 0.4 * (self.coverage(words[: draft.cut]) > self.coverage(words[draft.cut - 2 :]))
            - 0.8 * max(self.habits.starts_talk(words), -0.3)
        )

    def _opening(self, draft: Draft) -> float:
        """A usual reaction makes a sentence a response. Any other clause off the topic makes it odd."""
        if self.prompt.asks and self.openings:
            return 0.7 if draft.words[0] in self.openings else -0.5
        clause = draft.words[: len(draft.gaps) - len(draft.gaps[:-1].lstrip(PLAIN))]
        if len(clause) >= draft.cut or self.coverage(clause):
            return 0
        return -0.4 if self.prompt.asks else 0.9 * self.habits.openers.get(hash(clause), 0) - 0.1
