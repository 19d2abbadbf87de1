"""The messages of a source that a channel talks from, as plugins may read them."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass
from heapq import nlargest
from math import log
from typing import NamedTuple

from backtalk.browsing import sampling
from backtalk.chain import contents, usage
from backtalk.chain.chain import within
from backtalk.events import Channel, Message, User
from backtalk.speech.habits import Habits
from backtalk.speech.sentence import Sentence, Source
from backtalk.speech.speaker import Speaker
from backtalk.speech.topic import Topic
from backtalk.text.withholding import may_show
from backtalk.text.wordlist import words_of

MOST_WORDS = 250
"""How many different words are looked up at once."""
FAR_MORE = 1.5
MOST_RELATED, RELATED_BYTES = 200, 50_000


class Word(NamedTuple):
    text: str
    """Folded, as the chain holds it."""
    uses: int
    share: float
    """Uses per message."""
    weight: float
    """How much it tells of a message's subject. Rare words that come in bursts tell most."""


@dataclass
class Corpus:
    """It gives no message or word that the bot may not say.

    If `channel` is another's source, its people agreed to be remixed there, and not to be quoted.
    """

    speaker: Speaker
    """The voice that these messages make."""
    channel: Channel
    ignored: Container[str]

    async def sample(self, count: int) -> list[Message]:
        """Up to `count` different messages at random."""
        return await sampling.sample(self.speaker, self.channel, count, "", self.ignored)

    async def related(self, text: str, count: int) -> list[Message]:
        """Up to `count` messages that share a text's most telling words, those that share most first."""
        chain = self.speaker.chain
        topic = await Topic.of(chain, words_of(text))
        records = [record for _, record in await topic.related(chain, min(count, MOST_RELATED))]
        short = set(within(records, RELATED_BYTES))
        return await sampling.sayable(
            self.speaker, self.channel, filter(short.__contains__, records), self.ignored
        )

    async def words(self, text: str) -> list[Word]:
        """The different words of a text that have been learned, in its order."""
        asked = list(dict.fromkeys(words_of(text)))[:MOST_WORDS]
        known = await usage.of_words(self.speaker.chain, list(filter(self._may_show, asked)), pages=1)
        return [Word(word.decode(), used.count, used.share, used.telling) for word, used in known.items()]

    async def holds(self, text: str) -> bool:
        """Whether some message has a text's words in a row."""
        words = words_of(text)
        return bool(await self.speaker.chain.holding(words, 50) if len(words) > 1 else await self.words(text))

    async def authors(self) -> list[User]:
        """Everyone who wrote a message, or some hundreds of them. Show a name through `ctx.name_of`."""
        return await contents.people(self.speaker.chain, ())

    async def names_someone(self, text: str) -> bool:
        """Whether a text holds the name of an author, present or former."""
        return bool((await Habits.of(self.speaker.chain)).vocabulary.names.places_in(words_of(text)))

    async def count_by(self, author: str) -> int:
        """How many messages someone wrote."""
        _, [bag] = await self.speaker.chain.bags("authors", [author.encode()], pages=0)
        return bag.size

    async def own_words(self, author: str, count: int) -> list[str]:
        """Up to `count` words that someone uses far more than others do."""
        chain = self.speaker.chain
        records = (await contents.by_author(chain, author)).records
        theirs = Counter(word for record in records for word in set(record.words.split()))
        names = await contents.name_words(chain, await self.authors(), records)
        recurring = [
            word
            for word, times in theirs.most_common(2 * MOST_WORDS)
            if times > 1 and _is_a_word(word) and word not in names
        ]
        known = await usage.of_words(chain, recurring, pages=0)

        def surprise(word: bytes) -> float:
            """Above 0 if they use it far more than the channel does. It grows slowly with the evidence."""
            return log(theirs[word]) * log(theirs[word] / (FAR_MORE * known[word].share * len(records) + 0.5))

        best = (word for word in nlargest(3 * count, known, key=surprise) if surprise(word) > 0)
        return [word.decode() for word in filter(self._may_show, best)][:count]

    async def origins(self, sources: Iterable[Source]) -> list[Message] | None:
        """The messages that a sentence came from, or None if any has since been erased or edited."""
        versions = {id: version for id, version, _ in sources}
        found = await self.speaker.chain.find(list(versions))
        records = [record for id, (_, record) in found.items() if record.version == versions[id]]
        return (
            [record.as_message(self.channel) for record in records] if len(records) == len(versions) else None
        )

    @staticmethod
    def quote(message: Message) -> Sentence:
        """One of these messages as a sentence, so that `!why` and `origins` can trace it."""
        written = message.edited or message.time
        version = round(written.timestamp() * 1000) if written else 0
        return Sentence(message.text, [Source(message.id, version, (0, len(message.text)))])

    def _may_show(self, word: bytes) -> bool:
        return may_show(word.decode()) and not self.speaker.blocked.found_in(word.decode())


def _is_a_word(word: bytes) -> bool:
    """Whether it is worth listing: not a number, a mark, or one or two Latin letters."""
    return len(word) > 2 and (word[:1].isalpha() or not word.isascii())
