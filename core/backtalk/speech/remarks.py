"""Saying something unprompted, or something that holds a seed."""

from collections.abc import Callable, Mapping, Sequence
from math import inf, log

from backtalk.speech.aim import LONGEST_HALF, Aim
from backtalk.speech.choice import SOUND, Choice
from backtalk.speech.draft import Draft
from backtalk.speech.habits import Habits
from backtalk.speech.lines import PLAIN, Line, lines_in
from backtalk.speech.material import Need
from backtalk.speech.prompt import Prompt
from backtalk.speech.sentence import Sentence
from backtalk.speech.splicing import states
from backtalk.speech.vocabulary import BLANK, Words

TRIES: tuple[float, ...] = (0.92, 0.92, 0.9, 0.9, SOUND)
"""The soundness that each try asks for. Each reads other messages."""
LEADS, SEEDED_LEADS = 3, 24
MOST_LEADS = 60
TINY, TINY_LEADS = 80, 12
"""With fewer messages than this, quick tries would read the same ones again and again."""
UNSEEDED, SEEDED, HARDER = (2, 20), (16, 160), (40, 300)
"""How many needs are tried, and how many messages are drawn for them."""
SEEDS_TRIED = 3


class Remark(Aim):
    """A sentence of a natural length that holds a phrase, and if it can, other weighted words."""

    caution = 10

    def __init__(
        self, habits: Habits, phrase: Words, weights: Mapping[bytes, float], prompt: Prompt | None = None
    ) -> None:
        super().__init__(habits, weights, {name for word in weights for name in (word, b"@" + word)})
        self.phrase, self.prompt = phrase, prompt
        self.needs_tried, self.draws = SEEDED if weights else UNSEEDED

    def value(self, words: Words) -> float:
        oddness = abs(len(words) / self.habits.length - 0.7)
        return 4 * self.coverage(words) - oddness if self.weights else -oddness

    def needs(self, leads: Sequence[Line], order: int) -> list[Need]:
        worth: dict[tuple[Words, bool], float] = {}
        for line in leads:
            words, gaps, shape = line.words, line.gaps, line.shape
            if not (found := self._places(words)):
                continue
            # Each half must hold the phrase, and more than the state.
            starts = range(
                max(found[0] + len(self.phrase) - order, 1), min(len(words), LONGEST_HALF) - order + 1
            )
            ends = range(max(len(words) - LONGEST_HALF, 0), min(found[-1] + 1, len(words) - order))
            for is_start, places in ((False, starts), (True, ends)):
                for at in places:
                    ease = 2 * (not at or gaps[at - 1] != PLAIN) - shape.count(BLANK, at, at + order)
                    half = words[at:] if is_start else words[: at + order]
                    worth[words[at : at + order], is_start] = ease + self.value(half) / 2
        return [
            Need(*need) for need in sorted(worth, key=worth.__getitem__, reverse=True)[: self.needs_tried]
        ]

    def fit(self, draft: Draft) -> float:
        words = draft.words
        if not self._places(words) or (self.prompt and self.prompt.is_echoed_by(words, draft.asks)):
            return -inf
        unfamiliar = sum([hash(word) not in self.habits.vocabulary.shares for word in words])
        oddness = 0.7 * log(len(words) / self.habits.length) ** 2 + 0.1 * unfamiliar
        return 3 * self.coverage(words) - oddness - self.habits.is_greeting(words)

    def _places(self, words: Words) -> Sequence[int]:
        """Where the phrase begins. An empty one begins anywhere."""
        if not self.phrase:
            return range(len(words))
        return [at for at, state in enumerate(states(words, len(self.phrase))) if state == self.phrase]


async def remark(
    choice: Choice, aim: Remark, better_copy: Callable[[], Sentence | None] | None = None
) -> Sentence | None:
    """A sound splice. In a young channel, one at a single word, or a doubtful one, or else a copy."""
    tries, count = (TRIES[::2], SEEDED_LEADS) if aim.weights else (TRIES, LEADS)
    leads: list[Line] = []
    drafts: list[Draft] = []
    if choice.habits.size < TINY:
        tries, leads = (), await _leads(choice, aim, TINY_LEADS)
    for soundness in tries:
        some = await _leads(choice, aim, count)
        leads += some
        drafts += await choice.drafts(aim, some, choice.options.order)
        if sentence := await choice.best(aim, drafts, soundness=soundness):
            return sentence
    aim.needs_tried, aim.draws = HARDER
    for order in range(choice.options.order, 0, -1):
        drafts += await choice.drafts(aim, leads[-MOST_LEADS:], order)
        if sentence := await choice.best(aim, drafts):
            return sentence
    return (
        await choice.best(aim, drafts, soundness=0)
        or (better_copy() if better_copy else None)
        or choice.repeat(aim, [*map(Draft.whole, leads), *drafts])
        or await choice.any_walk(aim.phrase)
    )


async def _leads(choice: Choice, aim: Remark, count: int) -> list[Line]:
    phrases = [aim.phrase, *[(word,) for word in aim.weights if word not in aim.phrase]][:SEEDS_TRIED]
    count //= len(phrases)
    records = [record for phrase in phrases for record in await choice.material.sample(phrase, count)]
    return lines_in(dict.fromkeys(records), choice.habits.vocabulary)
