"""The voice of a channel: sentences, answers and imitations."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from backtalk.chain import contents, forms, usage
from backtalk.chain.chain import Chain
from backtalk.chain.excerpt import Excerpt
from backtalk.errors import NothingToSayError
from backtalk.speech import filtering
from backtalk.speech.candidate import Candidate
from backtalk.speech.choosing import Choice, Pool, choose
from backtalk.speech.habits import Habits
from backtalk.speech.material import Everyone, Material, OneAuthor
from backtalk.speech.posting import postable
from backtalk.speech.request import Cue, Options, Request
from backtalk.speech.sentence import Sentence
from backtalk.speech.topic import Topic, normalised
from backtalk.speech.vocabulary import Words
from backtalk.text.cleaning import LONGEST_MESSAGE
from backtalk.text.counting import counted
from backtalk.text.withholding import withheld
from backtalk.text.wordlist import words_of

RAW_ROUNDS = 20
MOST_WALKS = 200
WORTH_BUTTING_IN = 0.05
"""The least score of a guided answer that nobody asked for. Most that reach it are worth reading."""
LONGEST_QUOTED = 40
FORMS_TRIED = 5


class SlowProposer(Protocol):
    """The guide, as a speaker sees it."""

    async def propose(self, request: Request) -> list[Candidate] | None: ...


@dataclass
class Speaker(Options):
    by_author: Callable[[Chain, str], Awaitable[Excerpt]] = contents.by_author
    guide: SlowProposer | None = None
    refreshed: "Callable[[], Awaitable[Speaker]] | None" = None
    """Returns this speaker with the channel's current rules, which may change while the guide works."""

    async def say(self, seed: str = "", author: str | None = None) -> Sentence:
        """A good sentence that holds the seed, from everyone's messages or from one author's.

        If nobody wrote the seed just so, it holds the most telling of its words, or their nearest forms.
        """
        return (await self.remarks(seed, author))[0].sentence

    async def answer(
        self,
        prompt: str,
        *,
        context: Sequence[str] = (),
        replied_to: str = "",
        asker: str = "",
        unasked: bool = False,
    ) -> Sentence:
        """A response to the prompt, or any sentence if none of its words is known.

        A thin prompt takes its topic from the message that it replies to, and from `context`: the lines
        before it, oldest first. The answer may name only the asker, and people whom the prompt names. If it
        is `unasked`, a guide that finds nothing good raises `NothingToSayError`.
        """
        [choice] = await self.answers(Cue(prompt, context, replied_to, asker))
        if unasked and choice.candidate.reading and choice.score < WORTH_BUTTING_IN:
            raise NothingToSayError("I have nothing good to add.")
        return choice.sentence

    async def remarks(self, seed: str = "", author: str | None = None, count: int = 1) -> list[Choice]:
        """Up to `count` choices for `say`, with their features. The first is the one that is said."""
        material = await self._material(author)
        phrase, topic = await self._phrase_and_topic(seed, material)
        request = Request(self, material, await Habits.of(self.chain), topic, phrase)
        return await self._remembered(await choose(request, count))

    async def answers(self, cue: Cue, count: int = 1) -> list[Choice]:
        """Up to `count` choices for `answer`, with their features. The first is the one that is said."""
        request = await Request.to_answer(self, cue)
        if not self.guide or (guided := await self.guide.propose(request)) is None:
            return await self._remembered(await choose(request, count))
        # That takes a while, in which a message may have been erased or a word blocked.
        now = await self.refreshed() if self.refreshed else self
        plain = replace(self, chain=now.chain, blocked=now.blocked, links=now.links, guide=None)
        pool = Pool(replace(request, options=plain))
        pool.add(await filtering.still_held(plain.chain, guided))
        return (
            await self._remembered(chosen)
            if (chosen := await pool.draw(count))
            else await plain.answers(cue, count)
        )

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
                Sentence.of(text, [(excerpt, trail)])
                for text, trail in zip(texts, trails, strict=True)
                if text and not self.blocked.found_in(text)
            ]
            sentences += allowed
            failures = 0 if allowed else failures + 1
            if failures > RAW_ROUNDS:
                raise await self._silence()
        return sentences[:count]

    async def _remembered(self, chosen: list[Choice]) -> list[Choice]:
        """Remember the first of some choices as said, or raise the reason why there is none."""
        if not chosen:
            raise await self._silence(self.length)
        self.said.note(chosen[0].candidate.words)
        return chosen

    async def _material(self, author: str | None) -> Material:
        if author is None:
            return Everyone(self.chain, self.rng)
        theirs = await self.by_author(self.chain, author)
        if not theirs.records:
            raise NothingToSayError("I have learned nothing from that person here.")
        return OneAuthor(theirs, self.rng)

    def _phrase(self, seed: str) -> Words:
        """The seed's folded words. A seed that is blocked or too long is refused."""
        if not seed:
            return ()
        if len(seed) > LONGEST_MESSAGE:
            raise NothingToSayError(f"That seed is too long: I read up to {LONGEST_MESSAGE:,} characters.")
        if self.blocked.found_in(seed):
            raise NothingToSayError("That word is blocked here.")
        phrase = tuple(words_of(seed))
        if len(phrase) > self.length:
            raise NothingToSayError(
                f"That seed is longer than my replies here, of up to {self.length} words."
            )
        return phrase

    async def _phrase_and_topic(self, seed: str, material: Material) -> tuple[Words, dict[bytes, float]]:
        """The phrase that a sentence must hold, if any, and the words that it should."""
        phrase = self._phrase(seed)
        if not phrase or await material.sample(phrase, FORMS_TRIED):
            return phrase, normalised(dict.fromkeys(phrase, 1))
        known = await usage.of_words(self.chain, phrase, pages=0)
        words = [word for word in known if await material.sample((word,), 1)]
        if unknown := [word for word in phrase if word not in words]:
            nearest = await forms.nearest(self.chain, max(unknown, key=len))
            allowed = [form for form in nearest if not self.blocked.found_in(form.decode())][:FORMS_TRIED]
            words += [form for form in allowed if await material.sample((form,), 1)][:1]
        if not words:
            raise await self._unknown(phrase, material)
        weights = (await Topic.of(self.chain, words)).weights
        # What a seed is about tends to come last, as in "something about cats".
        weights = normalised({word: weights.get(word, 1) * place**2 for place, word in enumerate(words, 1)})
        return tuple(weights)[:1], weights

    async def _unknown(self, phrase: Words, material: Material) -> NothingToSayError:
        """The error for a seed that nobody has written."""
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
        """The error for when no sentence was found."""
        if not await self.chain.size():
            return NothingToSayError("I have not learned anything here yet: I need a few messages first.")
        short = f" of up to {counted(length, 'word')}" if length else ""
        return NothingToSayError(f"I found no sentence{short} that I may say here.")
