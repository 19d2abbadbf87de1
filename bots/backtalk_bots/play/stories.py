"""`story`: a few sentences, each of which picks up a word from the one before."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from math import log

import regex

from backtalk import BacktalkError, Context, Corpus, NothingToSayError, Rest, Sentence, command
from backtalk_bots.markov.talk import check_taught

FEWEST, MOST = 4, 5
MOST_TRIES = 30
"""How many sentences are made in all, for one story."""
LINKS_TRIED, TRIES_FOR_LINK = 3, 2
MOST_SHARED = 20
"""A sentence repeats an earlier one if it has more characters of it in a row than this."""

OPEN_END = regex.compile(r"(?<=[\p{L}\p{M}\p{N}])[,;:]?\Z")
UNSPACED_END = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー。！？]\Z")


@command(overridable=True, timeout=30)
async def story(ctx: Context, words: Rest = "") -> Sentence:
    """Tell a short story, about these words if you give any."""
    corpus = await ctx.room.corpus(words)
    await check_taught(ctx)
    async with ctx.typing():
        told = await Teller(corpus).tell(words)
    if len(told) < FEWEST:
        raise BacktalkError(f"I do not know enough {'about that ' * bool(words)}for a story yet.")
    return Sentence(_joined(told), [source for sentence in told for source in sentence.sources])


class Teller:
    """It searches depth first, so that a sentence which leads nowhere is taken back."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._tries = MOST_TRIES

    async def tell(self, words: str) -> list[Sentence]:
        """The longest story that it finds, up to `MOST` sentences."""
        best: list[Sentence] = []
        while self._tries > 0 and len(best) < FEWEST:
            self._tries -= 1
            best = max(best, await self._carried_on([await self._corpus.speaker.say(words)]), key=len)
        return best

    async def _carried_on(self, told: list[Sentence]) -> list[Sentence]:
        best = told
        if len(told) < MOST:
            async for sentence in self._sequels(told):
                best = max(best, await self._carried_on([*told, sentence]), key=len)
                if len(best) >= FEWEST:
                    break
        return best

    async def _sequels(self, told: list[Sentence]) -> AsyncIterator[Sentence]:
        """Sentences that could come next."""
        speaker = self._corpus.speaker
        for link in (await self._links(told))[:LINKS_TRIED] * TRIES_FOR_LINK:
            if self._tries <= 0:
                return
            self._tries -= 1
            with suppress(NothingToSayError):
                sentence = await speaker.say(link)
                # A blocked phrase could begin in one sentence and end in the next.
                if not (_repeats(sentence, told) or speaker.blocked.found_in(_joined([*told, sentence]))):
                    yield sentence

    async def _links(self, told: list[Sentence]) -> list[str]:
        """The last sentence's new words, best first: telling, long, well known and near its end."""
        old = {word.text for word in await self._corpus.words(" ".join(told[-2:-1]))}
        words = await self._corpus.words(told[-1])
        worth = {
            text: weight * min(len(text), 6) ** 2 * log(min(uses, 8)) * (place + len(words))
            for place, (text, uses, _, weight) in enumerate(words)
            if uses > 1 and text[0].isalpha() and text not in old
        }
        return sorted(worth, key=worth.__getitem__, reverse=True)


def _repeats(sentence: str, told: Sequence[str]) -> bool:
    shared = SequenceMatcher(None, sentence.lower(), "\n".join(told).lower(), autojunk=False)
    return shared.find_longest_match().size > min(MOST_SHARED, len(sentence) * 2 / 3)


def _joined(sentences: Sequence[str]) -> str:
    """One paragraph, with a capital and a full stop wherever a sentence lacks them."""
    capitalised = (one[0].upper() + one[1:] if one.split()[0].isalpha() else one for one in sentences)
    return "".join(map(_closed, capitalised)).rstrip()


def _closed(sentence: str) -> str:
    """A sentence with what must follow it in a paragraph."""
    if UNSPACED_END.search(sentence):
        return sentence if sentence[-1] in "。！？" else sentence + "。"
    return OPEN_END.sub(".", sentence, count=1) + " "
