"""The second step: the hard rules. Those that cost something are applied only to the best candidates."""

import re
import time
from collections.abc import Sequence

from backtalk.chain.chain import Chain
from backtalk.chain.record import spaced
from backtalk.speech.candidate import Candidate
from backtalk.speech.posting import postable
from backtalk.speech.request import Options, Request
from backtalk.speech.sentence import Sentence

ENDS_IN_A_WORD = re.compile(r"(?<![:;=<\w])\w+$")
"""And not in a face such as :D."""
ENDS_IN_HAN_OR_KANA = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]$")
REST, PHRASE = 40, 3
"""A reply is not repeated within REST replies. One of over PHRASE words waits longer in a large chain."""
TOO_SHORT_TO_COPY, REMEMBERED = 6, 60 * 60
"""An answer of up to this many words is no copy, once its messages are this many seconds old."""
SHARED_BY = 3
"""An answer that this many people have each written does not count as a copy."""


def is_eligible(request: Request, candidate: Candidate) -> bool:
    """Whether it is short enough, and holds the seed."""
    words, phrase = candidate.words, request.phrase
    return len(words) <= request.options.length and (not phrase or spaced(phrase) in spaced(words))


def is_blocked(options: Options, candidate: Candidate) -> bool:
    """Whether it holds a blocked word, or is far too long. This is checked before it is spelled out."""
    plain = b" ".join(candidate.words).decode()
    return len(plain) > 2 * _most_characters(options) or options.blocked.found_in(plain)


def flaws(request: Request, candidate: Candidate) -> tuple[bool, bool, bool]:
    """Whether it names someone it may not, echoes the prompt, or was said lately.

    A candidate with a flaw is said only if there is no other.
    """
    words, prompt = candidate.words, request.prompt
    rest = REST if len(words) <= PHRASE else max(REST, request.habits.size // 3)
    return (
        not candidate.names <= request.nameable,
        bool(prompt and prompt.is_echoed_by(words, candidate.asks)),
        request.options.said.repeats(words, within=rest),
    )


async def is_copy(request: Request, candidate: Candidate) -> bool:
    """Whether it is a near-copy of one person's message, which is said only if there is nothing else."""
    age = time.time() - max(piece.line.record.time for piece in candidate.pieces) / 1000
    if request.prompt and len(candidate.words) <= TOO_SHORT_TO_COPY and age > REMEMBERED:
        return False
    authors = len(await request.material.authors_of(candidate.words))
    return authors > 0 and not (request.prompt and authors >= SHARED_BY)


async def still_held(chain: Chain, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those candidates whose messages have been neither erased nor edited since they were read."""
    found = await chain.find(list({piece.line.record.id for one in candidates for piece in one.pieces}))
    held = {record for _, record in found.values()}
    return [one for one in candidates if all(piece.line.record in held for piece in one.pieces)]


def spelled(options: Options, candidate: Candidate) -> Sentence | None:
    """Its text, unless that is a wall of characters or holds something blocked or withheld."""
    walks = list(candidate.walks())
    *firsts, last = [postable(*walk, prefix=options.prefix, links=options.links) for walk in walks]
    text = "".join(map(_closed, firsts)) + last
    if not (last and all(firsts)) or len(text) > _most_characters(options) or options.blocked.found_in(text):
        return None
    return Sentence.of(text, walks)


def _most_characters(options: Options) -> int:
    return min(200 + 20 * options.length, 1_800)  # This leaves room for links and custom emoji.


def _closed(sentence: str) -> str:
    """A sentence, ready for another to follow it."""
    if not ENDS_IN_A_WORD.search(sentence):
        return f"{sentence} "
    return f"{sentence}。" if ENDS_IN_HAN_OR_KANA.search(sentence) else f"{sentence}. "
