"""The voice of a channel: sentences, answers and imitations."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from backtalk.chain import contents, usage
from backtalk.chain.chain import Chain
from backtalk.chain.excerpt import Excerpt
from backtalk.errors import NothingToSayError
from backtalk.speech import answering, seeds
from backtalk.speech.choice import Choice, Options
from backtalk.speech.material import Everyone, Material, OneAuthor
from backtalk.speech.prompt import Prompt
from backtalk.speech.remarks import Remark, remark
from backtalk.speech.sentence import Sentence
from backtalk.speech.spelling import postable
from backtalk.speech.topic import Topic, shares
from backtalk.speech.vocabulary import Words
from backtalk.text.cleaning import LONGEST_MESSAGE, printable
from backtalk.text.counting import counted
from backtalk.text.withholding import withheld
from backtalk.text.wordlist import plain_form

RAW_ROUNDS = 20
MOST_WALKS = 200
CONTEXT_LINES = 4
LONGEST_QUOTED = 40
FORMS_TRIED = 5


@dataclass
class Speaker(Options):
    by_author: Callable[[Chain, str], Awaitable[Excerpt]] = contents.by_author

    async def say(self, seed: str = "", author: str | None = None) -> Sentence:
        """A good sentence that holds the seed, from everyone's messages or from one author's.

        If nobody wrote the seed just so, it holds the most telling of its words, or their nearest forms.
        """
        return (await self.say_several(seed, author))[0]

    async def say_several(self, seed: str = "", author: str | None = None, count: int = 1) -> list[Sentence]:
        material = await self._material(author)
        phrase, weights = await self._sought(seed, material)
        choice = Choice(self, material, await self.said.habits(self.chain))
        sentences = []
        for _ in range(count):
            if not (sentence := await remark(choice, Remark(choice.habits, phrase, weights))):
                raise await self._silence(self.length)
            sentences.append(sentence)
        return sentences

    async def answer(
        self, prompt: str, *, context: Sequence[str] = (), replied_to: str = "", asker: str = ""
    ) -> Sentence:
        """A response to the prompt, or any sentence if none of its words is known.

        A thin prompt takes its topic from the message that it replies to, and from `context`: the lines
        before it, oldest first. The asker is the only person whom the answer may name.
        """
        habits = await self.said.habits(self.chain)
        asked = Prompt.of(prompt, habits, asker)
        # The message that it replies to counts as much as several lines.
        around = [*context[-CONTEXT_LINES:], *[replied_to] * CONTEXT_LINES] if asked.is_short else []
        read = {text: Prompt.of(text, habits) for text in set(around)}
        choice = Choice(self, Everyone(self.chain, self.rng), habits, asked.words)
        sentence = await answering.answer(choice, asked, [read[text] for text in around])
        if not sentence:
            raise await self._silence(self.length)
        return sentence

    async def raw(self, seed: str = "", author: str | None = None, count: int = 1) -> list[Sentence]:
        """Plain walks, in proportion to what was learned. Only what may not be said is left out."""
        material, phrase = await self._material(author), self._phrase(seed)
        sentences: list[Sentence] = []
        failures = 0
        while len(sentences) < count:
            excerpt, trails = await material.walk(
                phrase, self.order, min(count - len(sentences) + failures, MOST_WALKS)
            )
            if not trails and phrase and not await material.sample(phrase, 1):
                raise await self._unknown(phrase, material)
            texts = [postable(excerpt, trail, prefix=self.prefix, links=self.links) for trail in trails]
            allowed = [
                Sentence.of(text, excerpt, trail)
                for text, trail in zip(texts, trails, strict=True)
                if text and not self.blocked.found_in(text)
            ]
            sentences += allowed
            failures = 0 if allowed else failures + 1
            if failures > RAW_ROUNDS:
                raise await self._silence()
        return sentences[:count]

    async def _material(self, author: str | None) -> Material:
        if author is None:
            return Everyone(self.chain, self.rng)
        theirs = await self.by_author(self.chain, author)
        if not theirs.records:
            raise NothingToSayError("I have learned nothing from that person here.")
        return OneAuthor(theirs, self.rng)

    def _phrase(self, seed: str) -> Words:
        if not seed:
            return ()
        if len(seed) > LONGEST_MESSAGE:
            raise NothingToSayError(f"That seed is too long: I read up to {LONGEST_MESSAGE:,} characters.")
        if self.blocked.found_in(seed):
            raise NothingToSayError("That word is blocked here.")
        phrase = tuple(plain_form(" ".join(printable(seed).split())).encode().split())
        if len(phrase) > self.length:
            raise NothingToSayError(
                f"That seed is longer than my replies here, of up to {self.length} words."
            )
        return phrase

    async def _sought(self, seed: str, material: Material) -> tuple[Words, dict[bytes, float]]:
        """The phrase that a sentence must hold, if any, and the words that it should."""
        phrase = self._phrase(seed)
        if not phrase or await material.sample(phrase, FORMS_TRIED):
            return phrase, shares(dict.fromkeys(phrase, 1))
        known = await usage.of_words(self.chain, phrase, pages=0)
        words = [word for word in known if await material.sample((word,), 1)]
        if unknown := [word for word in phrase if word not in words]:
            forms = await seeds.nearest(self.chain, max(unknown, key=len))
            allowed = [form for form in forms if not self.blocked.found_in(form.decode())][:FORMS_TRIED]
            words += [form for form in allowed if await material.sample((form,), 1)][:1]
        if not words:
            raise await self._unknown(phrase, material)
        weights = (await Topic.of(self.chain, words)).weights
        # What a seed is about tends to come last, as in "something about cats".
        weights = shares({word: weights.get(word, 1) * place**2 for place, word in enumerate(words, 1)})
        return tuple(weights)[:1], weights

    async def _unknown(self, phrase: Words, material: Material) -> NothingToSayError:
        if not await self.chain.size():
            return await self._silence()
        text = b" ".join(phrase).decode()
        kind = "phrase" if len(phrase) > 1 else "word"
        # Only an ASCII phrase is quoted, since folding puts spaces into scripts that have none.
        quotable = len(text) <= LONGEST_QUOTED and (text.isascii() or kind == "word")
        named = f"“{text}”" if quotable and not withheld(text, links=False) else "that you gave"
        where = "from them" if isinstance(material, OneAuthor) else "here"
        return NothingToSayError(f"I don't know the {kind} {named} {where}.")

    async def _silence(self, length: int = 0) -> NothingToSayError:
        if not await self.chain.size():
            return NothingToSayError("I have not learned anything here yet: I need a few messages first.")
        short = f" of up to {counted(length, 'word')}" if length else ""
        return NothingToSayError(f"I found no sentence{short} that I may say here.")
