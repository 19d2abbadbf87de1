"""Messages that are like a prompt, and what people said next."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from math import log
from operator import attrgetter
from typing import NamedTuple

from backtalk.chain import contents
from backtalk.chain.chain import Chain
from backtalk.chain.record import Record, spaced
from backtalk.speech.lines import Line, lines_of
from backtalk.speech.prompt import Prompt
from backtalk.speech.topic import Topic, shares
from backtalk.speech.visits import NEARBY, moments
from backtalk.speech.vocabulary import Vocabulary

ALIKE, ALIKE_WHEN_LONG = 120, 36
"""How many precedents are followed up. Three times as many messages are searched for them."""
SAME_OPENING = 0.15
FOLLOWING = 4
CLOSEST = 8
PATIENCE = 60 * 60_000
"""Milliseconds after which a message is no response."""
LONGEST_READ = 160
"""Bytes of words. Longer messages are neither small talk nor reactions."""


class Precedent(NamedTuple):
    likeness: float
    number: int
    line: Line


class Response(NamedTuple):
    weight: float
    """How like the prompt the message before it was, times the chance that it responds to that message."""
    line: Line


async def precedents(chain: Chain, prompt: Prompt, vocabulary: Vocabulary) -> list[Precedent]:
    """The messages most like the prompt in manner, best first. Its opening counts more than its subject."""
    words = prompt.gist
    weights = shares({word: min(-log(vocabulary.share(word)), 6) ** 1.5 for word in words})
    topic = await Topic.of(chain, words)
    topic.weights = {word: weights[word] for word in topic.weights}

    # Its first words tell what kind of answer a question takes: "how are you?" is not like "are you?".
    opening = spaced(words[:2]) if prompt.asks else None

    def likeness(said: Sequence[bytes]) -> float:
        shared = weights.keys() & said
        overlap = float(sum([weights[word] for word in shared]) ** 2 * (len(shared) / len(said)) ** 0.7)
        return overlap + SAME_OPENING * bool(opening and opening in spaced(said[:4]))

    most = ALIKE if prompt.is_short else ALIKE_WHEN_LONG
    short = [one for one in await topic.related(chain, 3 * most) if len(one.record.words) < LONGEST_READ]
    alike = []
    for number, record in nlargest(most, short, key=lambda one: likeness(one.record.words.split())):
        for line in lines_of(record, vocabulary):
            manner = 1 if line.words[0] == words[0] else 0 if prompt.asks else 0.6
            if degree := manner * likeness(line.words) * (1 if line.asks == prompt.asks else 0.3):
                alike.append(Precedent(degree, number, line))
    return nlargest(most, alike, key=lambda one: one.likeness)


async def moment(chain: Chain, alike: Sequence[Precedent]) -> tuple[float, float]:
    """The shares of the closest precedents with which someone arrived, and left."""
    closest = [one for one in alike if not one.line.addressed][:CLOSEST]
    windows = [range(max(one.number - NEARBY, 0), one.number + NEARBY + 1) for one in closest]
    near = dict(await chain.skim(sorted({number for window in windows for number in window})))
    found = []
    for one, window in zip(closest, windows, strict=True):
        records = sorted(filter(None, map(near.get, window)), key=attrgetter("time"))
        if one.line.record in records:
            found.append(moments(records)[records.index(one.line.record)])
    count = len(found) + 1
    return sum([one.arrives for one in found]) / count, sum([one.leaves for one in found]) / count


async def responses(chain: Chain, alike: Sequence[Precedent], vocabulary: Vocabulary) -> list[Response]:
    near = dict(await chain.skim(sorted({one.number + step for one in alike for step in (-1, 1)} - {-1})))
    later = {one.number + step * _forwards(one, near) for one in alike for step in range(2, FOLLOWING + 1)}
    near.update(await chain.skim(sorted(number for number in later - near.keys() if number >= 0)))
    authors = await contents.users(chain, list({record.author for record in near.values()}))
    names = {user.id: f"{user.id} {user.name}".casefold().encode() for user in authors}
    found: dict[Record, Response] = {}
    for precedent in alike:
        for link, line in _followers(precedent, near, names, vocabulary):
            found.setdefault(line.record, Response(precedent.likeness * link, line))
    return list(found.values())


def _forwards(precedent: Precedent, near: Mapping[int, Record]) -> int:
    """The step to the next message in time. History is learned newest first."""
    said = precedent.line.record
    return -1 if near.get(precedent.number + 1, said).time < near.get(precedent.number - 1, said).time else 1


def _followers(
    precedent: Precedent, near: Mapping[int, Record], names: Mapping[str, bytes], vocabulary: Vocabulary
) -> Iterator[tuple[float, Line]]:
    """Each other person's next message, and the chance that it responds to the precedent."""
    _, number, line = precedent
    said, step = line.record, _forwards(precedent, near)
    before = near.get(number - step)
    heard, chance = {said.author}, 1.8
    for record in filter(None, map(near.get, range(number + step, number + step * (FOLLOWING + 1), step))):
        if record.author in heard or record.thread != said.thread or abs(record.time - said.time) > PATIENCE:
            continue
        heard.add(record.author)
        chance /= 3
        if len(record.words) > LONGEST_READ or not (response := next(lines_of(record, vocabulary), None)):
            continue
        if response.addressed:
            link = float(response.addressed in names.get(said.author, b""))
        elif line.addressed:
            link = 0.8 * (line.addressed in names[record.author])
        else:
            link = chance * (1 if before and before.author == record.author else 0.6)
        if link > 0.1:
            yield link, response
