"""What makes a splice a fitting answer. The weights are rounded from model-labelled answers."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, pairwise
from math import inf, log

from backtalk.speech.aim import LONGEST_HALF, Aim
from backtalk.speech.draft import Draft
from backtalk.speech.habits import RARE, Habits
from backtalk.speech.lines import PLAIN, Line, first_clause
from backtalk.speech.material import Need
from backtalk.speech.prompt import Prompt
from backtalk.speech.splicing import states
from backtalk.speech.vocabulary import Words

MIRRORED = 0.25
OFF_TOPIC = 0.35
"""An answer with less than this share of the most telling word's weight has missed the point."""


class Costs(dict[bytes, float]):
    """What each word costs an answer: more, the likelier it is to change the subject."""

    def __init__(self, habits: Habits) -> None:
        self.habits = habits

    def __missing__(self, word: bytes) -> float:
        habits = self.habits
        telling = habits.telling.get(hash(word), 1 if hash(word) in habits.vocabulary.shares else RARE)
        self[word] = cost = 0.6 / habits.length + 0.2 * min(telling, 2.5)
        return cost


class Answer(Aim):
    """A short sentence on the prompt's topic and on little else, best with a reaction before it."""

    needs_tried, draws, caution = 30, 280, 7

    def __init__(
        self,
        habits: Habits,
        weights: Mapping[bytes, float],
        prompt: Prompt,
        openings: Collection[bytes] = (),
        openers: Collection[int] = (),
    ) -> None:
        """`openings` are the first words of what people have answered to such a question.

        `openers` are the hashes of the words that they respond with to anything.
        """
        super().__init__(habits, weights, prompt.nameable)
        self.prompt, self.openings, self.openers = prompt, openings, openers
        self.heaviest = max(weights.values(), default=0)
        self.total = sum(weights.values()) or 1
        self.pairs = {pair: self.coverage(pair) / self.total - 0.1 for pair in pairwise(prompt.words)}
        self.pleasantries = {word for word in prompt.words if hash(word) in habits.social}
        self.content = {word for word in weights if hash(word) not in habits.vocabulary.letters}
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
        return sorted(worth, key=worth.__getitem__, reverse=True)[: self.needs_tried]

    def fit(self, draft: Draft) -> float:
        words = draft.words
        if self.coverage(words) <= OFF_TOPIC * self.heaviest or self.prompt.is_echoed_by(words, draft.asks):
            return -inf
        return (
            self.value(words)
            + self._opening(draft)
            - 1.5 * (not self.pleasantries.isdisjoint(words[self.habits.is_greeting(words) :]))
            + 0.6 * (hash(words[0]) in self.openers)
            + 0.3 * (not self.habits.vocabulary.subjects.isdisjoint(map(hash, words[:2])))
            + 0.3 * len(self.content.intersection(words))
            + 1.6 * min(sum(self.pairs.get(pair, 0) for pair in pairwise(words)), 1)
            - 0.4 * (self.coverage(words[: draft.cut]) > self.coverage(words[draft.cut - 2 :]))
            - 0.8 * max(self.habits.starts_talk(words), -0.3)
        )

    def _opening(self, draft: Draft) -> float:
        """A usual reaction makes a sentence a response. Any other clause off the topic makes it odd."""
        if self.prompt.asks and self.openings:
            return 0.7 if draft.words[0] in self.openings else -0.5
        clause = first_clause(draft.words, draft.gaps)
        if len(clause) >= draft.cut or self.coverage(clause):
            return 0
        return -0.4 if self.prompt.asks else 0.5 * self.habits.openers.get(hash(clause), 0) - 0.1
