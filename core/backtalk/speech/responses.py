"""What people said next, after the messages that are most like a prompt. Those are its precedents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nlargest
from math import log
from typing import NamedTuple, Self

from backtalk.chain import contents
from backtalk.chain.chain import Chain
from backtalk.chain.record import Record
from backtalk.speech.lines import Line, lines_of
from backtalk.speech.prompt import Prompt
from backtalk.speech.topic import Topic, normalised
from backtalk.speech.vocabulary import Vocabulary, Words

PRECEDENTS, PRECEDENTS_WHEN_LONG, RESPONSES = 64, 20, 40
FOLLOWING, PATIENCE = 3, 60 * 60_000
"""A response comes within so many messages, and so many milliseconds."""
LONGEST_READ = 160
"""Bytes of words. Longer messages are neither precedents nor responses."""
OPENING_WORDS = 3
FAIR_WEIGHT, LONE_VOICE = 0.1, 0.25
"""The least weight that counts as a full vote, and how much the strongest voter counts."""


class Responses(NamedTuple):
    """What people said after the precedents, and how often each word and opening came up."""

    lines: Sequence[Line] = ()
    """The first sentence of each, best first."""
    words: Mapping[bytes, float] = {}
    """The support for each word, counted in good responses. A word that is common anyway has less."""
    openings: Mapping[Words, float] = {}
    """The same for the first one, two and three words of a response."""

    @classmethod
    async def to(cls, chain: Chain, prompt: Prompt, vocabulary: Vocabulary) -> Self:
        found = await _responses(chain, await _precedents(chain, prompt, vocabulary), vocabulary)
        found = nlargest(RESPONSES, found, key=lambda one: one[0])
        unit = max([FAIR_WEIGHT, *[weight for weight, _ in found[2:3]]])
        weights = {line.record: min(weight / unit, 1) for weight, line in found}
        lines, total = [line for _, line in found], sum(weights.values())

        def support(votes: Iterable[tuple[Words, Line]]) -> Iterator[tuple[Words, float]]:
            """A person counts once, and the first only a little, since one person may be chance."""
            voters: dict[Words, dict[str, float]] = defaultdict(dict)
            for words, line in votes:
                voters[words].setdefault(line.record.author, weights[line.record])
            for words, theirs in voters.items():
                tally = sum(theirs.values()) - (1 - LONE_VOICE) * max(theirs.values())
                yield words, tally / (1 + total * min(map(vocabulary.frequency, words)))

        words = support(((word,), line) for line in lines for word in line.words[: 2 * OPENING_WORDS])
        return cls(
            lines,
            {word: backing for (word,), backing in words if backing > LONE_VOICE},
            dict(support((line.words[: end + 1], line) for line in lines for end in range(OPENING_WORDS))),
        )


async def _precedents(chain: Chain, prompt: Prompt, vocabulary: Vocabulary) -> list[tuple[float, int, Line]]:
    """The lines that are most like a prompt, each with its likeness and its message's number."""
    words = prompt.gist
    weights = normalised({word: min(-log(vocabulary.frequency(word)), 6) ** 1.5 for word in words})
    topic = await Topic.of(chain, words)
    topic.weights = {word: weights[word] for word in topic.weights}

    def likeness(said: Sequence[bytes]) -> float:
        shared = weights.keys() & said
        return float(sum([weights[word] for word in shared]) ** 2 * (len(shared) / len(said)) ** 0.7)

    most = PRECEDENTS if prompt.is_short else PRECEDENTS_WHEN_LONG
    short = [one for one in await topic.related(chain, 3 * most) if len(one.record.words) < LONGEST_READ]
    alike = []
    for number, record in nlargest(most, short, key=lambda one: likeness(one.record.words.split())):
        for line in lines_of(record, vocabulary):
            manner = 1 if line.words[0] == words[0] else 0 if prompt.asks else 0.6
            if degree := manner * likeness(line.words) * (1 if line.asks == prompt.asks else 0.3):
                alike.append((degree, number, line))
    return nlargest(most, alike, key=lambda one: one[0])


async def _responses(
    chain: Chain, precedents: Sequence[tuple[float, int, Line]], vocabulary: Vocabulary
) -> list[tuple[float, Line]]:
    """The first line of what each other person said after a precedent, weighted by how likely it replies."""
    near = dict(await chain.skim(sorted({at + step for _, at, _ in precedents for step in (-1, 1)} - {-1})))
    # History is learned newest first, so the next message in time may have the lower number.
    steps = [
        -1 if near.get(at + 1, line.record).time < near.get(at - 1, line.record).time else 1
        for _, at, line in precedents
    ]
    windows = [
        range(at + by, at + by * (FOLLOWING + 1), by)
        for (_, at, _), by in zip(precedents, steps, strict=True)
    ]
    near.update(await chain.skim(sorted({at for window in windows for at in window[1:] if at >= 0})))
    authors = await contents.users(chain, list({line.record.author for *_, line in precedents}))
    names = {user.id: f"{user.id} {user.name}".casefold().encode() for user in authors}

    found: dict[Record, tuple[float, Line]] = {}
    for (likeness, _, line), window in zip(precedents, windows, strict=True):
        said, heard = line.record, {line.record.author}
        for record in filter(None, map(near.get, window)):
            if (
                record.author in heard
                or record.thread != said.thread
                or abs(record.time - said.time) > PATIENCE
            ):
                continue
            heard.add(record.author)
            if len(record.words) <= LONGEST_READ and (response := next(lines_of(record, vocabulary), None)):
                link = response.addressed in names[said.author] if response.addressed else 2 / len(heard) ** 2
                if link:
                    found.setdefault(record, (likeness * link, response))
    return list(found.values())
