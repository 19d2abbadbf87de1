"""What a room learns of a message's text. That depends on a few of its rules, and on nothing in the store."""

import asyncio
import re
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Executor
from enum import StrEnum
from typing import NamedTuple

from backtalk.chain.record import Wording, wording_of
from backtalk.events import Message
from backtalk.grammar.parsing import spoken_command
from backtalk.text import cleaning
from backtalk.text.marks import QUESTION_MARK
from backtalk.text.naming import without_address, without_name
from backtalk.text.prefixes import is_command
from backtalk.text.reading import INVISIBLE
from backtalk.text.wordlist import WordList

MOST_FOLDED_BYTES = 24_000
"""More than any script needs for the longest message. But one ligature can fold into 18 letters."""
QUESTION = re.compile(
    rf"{QUESTION_MARK}|^(?:\w+,? )?(?:what|who|how|why|where|when|which)s?\b"
    r"|^(?:am|is|are|r|was|were|do|does|did|can|could|will|would|should|has|have (?:you|u)) "
    r"|^(?:please )?(?:tell|say|give|show|repeat)\b",
    re.IGNORECASE,
)
"""A question mark, or one of the usual ways to open a question or a request in English."""


class Skip(StrEnum):
    """Why a message was not learned."""

    BOT = "from a bot"
    DIRECT = "direct message"
    PASTE = "over 4,000 characters"
    LIGATURES = "too long with its ligatures spelled out"
    BAD_ID = "unusable id"
    COMMAND = "command"
    QUESTION = "question or request to the bot"
    EMPTY = "no text to learn"
    BLOCKED = "blocked word"
    IGNORED = "ignored author"
    OPTED_OUT = "opted out"
    ERASED = "erased earlier"
    EXPIRED = "expired"
    OFF = "learning was off"
    FULL = "channel is full"
    KNOWN = "already learned"
    CONFLICT = "same id, other text"


Sifted = Wording | Skip


class Sieve(NamedTuple):
    prefix: str
    links: bool
    names: Sequence[str]
    """What the bot is called."""
    blocked: WordList

    def sift(self, said: str, addressed: bool) -> Sifted:
        text = self.learnable(said, addressed)
        if isinstance(text, Skip):
            return text
        wording = wording_of(text)
        return wording if len(wording[0]) <= MOST_FOLDED_BYTES else Skip.LIGATURES

    async def sift_in(self, pool: Executor, messages: Sequence[Message]) -> list[Sifted]:
        """Sift some messages in a pool of processes. If that has died, the list is empty."""
        texts, addressed = [one.text for one in messages], [one.addressed for one in messages]
        try:
            return await asyncio.wrap_future(pool.submit(self._sift_all, texts, addressed))
        except BrokenExecutor:
            return []

    def _sift_all(self, texts: Sequence[str], addressed: Sequence[bool]) -> list[Sifted]:
        return list(map(self.sift, texts, addressed))

    def learnable(self, said: str, addressed: bool) -> str | Skip:
        """The part of a message's text that belongs in the chain."""
        prefix, links, names, blocked = self
        if cleaning.is_paste(said):
            return Skip.PASTE
        text = cleaning.own_words(said)
        if names and ((told := without_name(text, names, anywhere=addressed)) != text or addressed):
            if spoken_command(told) or is_command(told, prefix):
                return Skip.COMMAND
            text = cleaning.own_words(without_address(text, names))
            if QUESTION.search(text):  # It would come back as the bot's own remark.
                return Skip.QUESTION
        kept = cleaning.learnable(text, prefix=prefix, links=links)
        if kept != text and is_command(text, prefix):  # Cleaning leaves no command as it was.
            return Skip.COMMAND
        if blocked.found_in(text) or (kept != text and blocked.found_in(kept)):
            return Skip.BLOCKED
        return kept if kept and (kept.isascii() or INVISIBLE.sub("", kept).strip()) else Skip.EMPTY
