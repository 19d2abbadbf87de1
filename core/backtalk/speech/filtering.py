"""The second step: the hard rules. Those that cost something are applied only to the best candidates."""

import re
from collections.abc import Sequence

from backtalk.chain.chain import Chain
from backtalk.chain.record import spaced
from backtalk.speech.candidate import Candidate
from backtalk.speech.posting import postable
from backtalk.speech.request import Options, Request
from backtalk.speech.sentence import Sentence
from backtalk.text.tokens import is_unspaced

ENDS_IN_A_WORD = re.compile(r"(?<![:;=<\w])\w+$")
"""And not in a face such as :D."""
REST, PHRASE = 40, 3
"""A phrase of up to 3 words rests for 40 replies. A sentence rests longer, the more there is to say."""
NOBODYS_OWN, NOBODYS_OWN_WHEN_GUIDED = 2, 6
"""An answer of this many words belongs to nobody."""
SHARED_BY = 3
"""Nor does one that this many people have each written."""


def is_eligible(request: Request, candidate: Candidate) -> bool:
    """Whether it is short enough, and holds the seed."""
    words, phrase = candidate.words, request.phrase
    return len(words) <= request.options.length and (not phrase or spaced(phrase) in spaced(words))


def is_blocked(options: Options, candidate: Candidate) -> bool:
    plain = b" ".join(candidate.words).decode()
    return len(plain) > 2 * _most_characters(options) or options.blocked.found_in(plain)


def flaws(request: Request, candidate: Candidate) -> tuple[bool, bool, bool]:
    """Whether it names someone absent, echoes the prompt, or was said lately. Only the last resort may."""
    words, prompt = candidate.words, request.prompt
    rest = REST if len(words) <= PHRASE else max(REST, request.habits.size // 3)
    return (
        not candidate.names <= request.nameable,
        bool(prompt and prompt.is_echoed_by(words, candidate.asks)),
        request.options.said.repeats(words, within=rest),
    )


async def is_copy(request: Request, candidate: Candidate) -> bool:
    """Whether it is much the same as one person's message. Only the last resort may be."""
    nobodys_own = NOBODYS_OWN_WHEN_GUIDED if candidate.reading else NOBODYS_OWN
    if request.prompt and len(candidate.words) <= nobodys_own:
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
    is_open = ENDS_IN_A_WORD.search(sentence) and not is_unspaced(sentence)
    return sentence + (". " if is_open else " ")
