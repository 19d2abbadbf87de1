"""Choosing among drafts: the best one that may be said, and that is neither a copy nor a repeat."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import inf
from random import Random

from backtalk.chain.chain import Chain
from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.chain.record import Record
from backtalk.speech import judge
from backtalk.speech.aim import Aim
from backtalk.speech.draft import Draft
from backtalk.speech.habits import Habits
from backtalk.speech.lines import STOP, Line, lines_in
from backtalk.speech.material import Material
from backtalk.speech.memory import Memory
from backtalk.speech.sentence import Sentence
from backtalk.speech.spelling import postable
from backtalk.speech.splicing import splices
from backtalk.speech.vocabulary import Words
from backtalk.text.wordlist import WordList

SOUND = 0.83
"""The least chance of being whole that a splice has, unless nothing better is to be had."""
CHECKS = 8
"""How many drafts are looked up in the chain before a search is given up."""
LAST_TRIES = 40
PHRASE_AUTHORS = 3
"""A phrase that this many people have each said is nobody's own."""
PHRASE_SAMPLE = 50
OPENING_LINES = 3
REACTION_REST = 3


@dataclass
class Options:
    chain: Chain
    length: int = 30
    order: int = 2
    prefix: str = "!"
    blocked: WordList = field(default_factory=WordList)
    rng: Random = field(default_factory=Random)
    said: Memory = field(default_factory=Memory)
    links: bool = False


@dataclass
class Choice:
    options: Options
    material: Material
    habits: Habits
    prompt: Words = ()

    async def drafts(self, aim: Aim, leads: Sequence[Line], order: int) -> list[Draft]:
        """Splices of some lines, with each other and with any that the material has for them."""
        needs = aim.needs(leads, order)
        known = {line.record for line in leads}
        partners = [
            record for record in await self.material.partners(needs, aim.draws) if record not in known
        ]
        lines = [*leads, *lines_in(partners, self.habits.vocabulary)]
        return splices(lines, [need.state for need in needs], aim.value, self.habits.vocabulary)

    async def best(
        self, aim: Aim, drafts: Iterable[Draft], *, soundness: float = SOUND, merit: float = -inf
    ) -> Sentence | None:
        """The best draft that nobody has said, the bot included, if it reaches these standards."""
        ranked = self._ranked(aim, [draft for draft in drafts if draft.soundness >= soundness], merit)
        for draft in islice((one for one in ranked if not self.options.said.repeats(one.words)), CHECKS):
            if not await self.material.has_copy(draft.words) and (sentence := self.utter(*draft.walk())):
                return sentence
        return None

    async def phrase(self, phrases: Iterable[Words], authors: int = PHRASE_AUTHORS) -> Sentence | None:
        """The first of some phrases that enough people have each said, and someone has said by itself."""
        said, length = self.options.said, self.options.length
        rested = (
            phrase for phrase in phrases if len(phrase) <= length and not said.wears_out(phrase, self.prompt)
        )
        for phrase in islice(rested, CHECKS):
            records = await self.material.sample(phrase, PHRASE_SAMPLE)
            if (draft := self._shared(phrase, records, authors)) and (sentence := self.utter(*draft.walk())):
                return sentence
        return None

    async def reaction(self, phrases: Iterable[Words]) -> Sentence | None:
        """The same, of phrases that would do after anything. Those soon sound like a tic."""
        said = self.options.said
        return await self.phrase(one for one in phrases if not said.repeats(one, within=REACTION_REST))

    def repeat(self, aim: Aim, drafts: Iterable[Draft]) -> Sentence | None:
        """A last resort: something that has been said before, and not lately by the bot if possible."""
        ranked = sorted(
            self._ranked(aim, drafts, -inf), key=lambda draft: self.options.said.repeats(draft.words)
        )
        return next(filter(None, (self.utter(*draft.walk()) for draft in ranked[:LAST_TRIES])), None)

    async def any_walk(self, phrase: Words) -> Sentence | None:
        """A last resort, for when every sentence that people wrote is too long."""
        for order in range(self.options.order, 0, -1):
            excerpt, trails = await self.material.walk(phrase, order, LAST_TRIES)
            for walked in trails:
                trail = judge.without_cycles(excerpt, walked, keeping=b" ".join(phrase))
                if len(trail) - 1 <= self.options.length and (sentence := self.utter(excerpt, trail)):
                    return sentence
        return None

    def utter(self, excerpt: Excerpt, trail: Trail) -> Sentence | None:
        options, words = self.options, excerpt.words_of(trail)
        plain = b" ".join(words).decode()
        if len(plain) > 2 * judge.most_characters(options.length) or options.blocked.found_in(plain):
            return None
        text = postable(excerpt, trail, prefix=options.prefix, links=options.links)
        if not text or len(text) > judge.most_characters(options.length) or options.blocked.found_in(text):
            return None
        options.said.note(words, self.prompt)
        return Sentence.of(text, excerpt, trail)

    def _shared(self, phrase: Words, records: Sequence[Record], authors: int) -> Draft | None:
        """A phrase as someone sent it by itself, if enough people have it as a clause."""
        if len({record.author for record in records}) < authors:
            return None
        speakers, alone = set(), None
        for record in sorted(records, key=lambda record: len(record.words) + len(record.gaps) // 2):
            for line in lines_in([record], self.habits.vocabulary, OPENING_LINES):
                if phrase in line.clauses:
                    speakers.add(record.author)
                first = line.cropped(0, len(phrase))
                ends = len(line.words) == len(phrase) or first.gaps.endswith(STOP)
                if not alone and first.words == phrase and ends and not Draft.whole(first).names:
                    alone = Draft.whole(first)
            if alone and len(speakers) >= authors:
                return alone
        return None

    def _ranked(self, aim: Aim, drafts: Iterable[Draft], least: float) -> list[Draft]:
        soundest = {draft.words: draft for draft in sorted(drafts, key=lambda draft: draft.soundness)}
        scored = [
            (merit + 0.2 * self.options.rng.random(), draft)
            for words, draft in soundest.items()
            if len(words) <= self.options.length and (merit := aim.merit(draft)) > least
        ]
        return [draft for _, draft in sorted(scored, key=lambda one: one[0], reverse=True)]
