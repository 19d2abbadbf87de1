"""The voice of a channel: sentences, answers and imitations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from backtalk.chain import contents
from backtalk.chain.chain import Chain
from backtalk.chain.indexes import START
from backtalk.chain.record import spaced
from backtalk.errors import NothingToSayError
from backtalk.speech.choice import Choice
from backtalk.speech.memory import Memory
from backtalk.speech.sentence import Sentence
from backtalk.speech.sources import AuthorReader, source_for
from backtalk.speech.spelling import postable
from backtalk.speech.splicing import splices
from backtalk.speech.topic import Topic
from backtalk.text.cleaning import LONGEST_MESSAGE, own_words, printable
from backtalk.text.tokens import is_unspaced
from backtalk.text.wordlist import WordList, plain_form

UNSPACED_ORDERS = (4, 3)
"""Two characters are too little context for Chinese or Japanese, so longer states are tried first."""
RAW_ROUNDS = 20


@dataclass
class Speaker:
    chain: Chain
    length: int = 30
    order: int = 2
    prefix: str = "!"
    blocked: WordList = field(default_factory=WordList)
    rng: Random = field(default_factory=Random)
    said: Memory = field(default_factory=Memory)
    by_author: AuthorReader = contents.by_author
    links: bool = False

    async def say(self, seed: str = "", author: str | None = None) -> Sentence:
        """A good sentence that holds the seed, from everyone's messages or from one author's."""
        return (await self.say_several(seed, author))[0]

    async def say_several(self, seed: str = "", author: str | None = None, count: int = 1) -> list[Sentence]:
        source = await source_for(self.chain, self._phrase(seed), author, self.rng, self.by_author)
        sentences = []
        for _ in range(count):
            sentence = await Choice(self, whole_chain=author is None).among_walks(source)
            if sentence is None:
                raise await source.silence(self.length)
            sentences.append(sentence)
        return sentences

    async def answer(
        self, prompt: str, *, context: Sequence[str] = (), replied_to: str = "", asker: str = ""
    ) -> Sentence:
        """A sentence on the prompt's topic, or on any if none of its words is known."""
        words = plain_form(own_words(prompt[:LONGEST_MESSAGE])).encode().split()
        topic = await Topic.of(self.chain, words, self.rng)
        choice = Choice(self, prompt=spaced(words), merit=lambda said: 8 * topic.aptness(said))
        for order in (*self.longer_orders(words), self.order):
            if sentence := await choice.among(topic.related, splices(topic, order, self.length)):
                return sentence
        telling = next((word for word in topic.weights if not self.blocked.found_in(word.decode())), b"")
        for start in (telling, b"") if telling else (b"",):
            source = await source_for(self.chain, start, None, self.rng)
            if sentence := await choice.among_walks(source):
                return sentence
        raise await source.silence(self.length)

    async def raw(self, seed: str = "", author: str | None = None, count: int = 1) -> list[Sentence]:
        """Plain walks, in proportion to what was learned. Only what may not be said is left out."""
        source = await source_for(self.chain, self._phrase(seed) or START, author, self.rng, self.by_author)
        sentences: list[Sentence] = []
        failures = 0
        while len(sentences) < count:
            excerpt, trails = await source.walk(self.order, count - len(sentences) + failures)
            spelled = [
                Sentence.of(postable(excerpt, trail, prefix=self.prefix, links=self.links), excerpt, trail)
                for trail in trails
            ]
            allowed = [text for text in spelled if text and not self.blocked.found_in(text)]
            sentences += allowed
            failures = 0 if allowed else failures + 1
            if failures > RAW_ROUNDS:
                raise await source.silence()
        return sentences[:count]

    def longer_orders(self, words: Sequence[bytes]) -> Sequence[int]:
        return UNSPACED_ORDERS if self.order == 2 and is_unspaced(b"".join(words).decode()) else ()

    def _phrase(self, seed: str) -> bytes:
        if len(seed) > LONGEST_MESSAGE:
            raise NothingToSayError(f"That seed is too long: I read up to {LONGEST_MESSAGE:,} characters.")
        if self.blocked.found_in(seed):
            raise NothingToSayError("That word is blocked here.")
        phrase = plain_form(" ".join(printable(seed).split())).encode()
        if phrase.count(b" ") >= self.length:
            raise NothingToSayError(
                f"That seed is longer than my replies here, of up to {self.length} words."
            )
        return phrase
