"""The chain without a bot: open, learn, generate, forget."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from secrets import token_hex
from typing import overload

from backtalk.browsing.chorus import Chorus
from backtalk.config import Config
from backtalk.errors import BacktalkError
from backtalk.events import Message, User
from backtalk.room import Room
from backtalk.speech.sentence import Sentence
from backtalk.store import Store


@dataclass
class MarkovChain:
    room: Room

    @overload
    async def learn(self, text: str, *, id: str = "", author: str = "") -> str | None: ...  # type: ignore[overload-overlap]
    @overload
    async def learn(self, text: Iterable[str], *, author: str = "") -> list[str | None]: ...
    async def learn(self, text: str | Iterable[str], *, id: str = "", author: str = "") -> object:
        """Learn a text by the same rules as an import, and return its id, or None if it was not learned.

        Many texts are learned together, and give a list of those.
        """
        is_one = isinstance(text, str) or not isinstance(text, Iterable)
        texts = [text] if is_one else list(text)
        _check_strings(*texts)
        _check_ids(id, author)
        if id and not is_one:
            raise BacktalkError("An id belongs to one text, so leave it out when you give several.")
        channel, by = self.room.channel, User(id=author)
        messages = [
            Message(channel=channel, id=id or token_hex(8), author=by, text=str(one)) for one in texts
        ]
        await self.room.refresh()
        await self.room.expect_foreign()
        report = await self.room.learn(messages, archive=True)
        ids = [message.id for message in messages]
        partly = 0 < report.learned < len(ids)
        learned = set(await self.room.chain.find(ids) if partly else ids[: report.learned])
        results = [one if one in learned else None for one in ids]
        return results[0] if is_one else results

    async def generate(
        self,
        seed: str = "",
        *,
        author: str | None = None,
        length: int | None = None,
        order: int | None = None,
    ) -> Sentence:
        """A sentence, or `NothingToSayError` with the reason why there is none."""
        _check_strings(seed)
        _check_ids(author or "")
        return await (await self._speaker(length, order)).say(seed, author)

    async def answer(self, prompt: str, *, length: int | None = None, order: int | None = None) -> Sentence:
        """A sentence that answers the prompt."""
        _check_strings(prompt)
        speaker = await self._speaker(length, order)
        if self.room.guide:
            await self.room.guide.load(*speaker.chains)
        return await speaker.answer(prompt)

    async def forget(self, *ids: str | None) -> None:
        """Unlearn messages, exactly, for good and on the disk. It takes whatever `learn` gave, None too."""
        given = [id for id in ids if id is not None]
        _check_ids(*given)
        await self.room.delete(given)
        await self.room.entry.connection.synced()

    async def _speaker(self, length: int | None, order: int | None) -> Chorus:
        await self.room.refresh()
        settings = self.room.settings
        for name, value in {"length": length, "order": order}.items():
            settings = settings if value is None else settings.changed(name, str(value))
        return replace(self.room.operators_speaker, length=settings.length, order=settings.order)


@asynccontextmanager
async def open_chain(channel: str = "main", config: Config | None = None) -> AsyncIterator[MarkovChain]:
    """A channel's chain, in the store that the environment names unless `config` does."""
    async with await Store.open(config, terminal=True) as store:
        await store.jobs.do_due()
        yield MarkovChain(await store.room_named(channel))


def _check_strings(*values: object) -> None:
    for value in values:
        if not isinstance(value, str):
            raise BacktalkError(f"Texts, ids and authors are strings, and that is a {type(value).__name__}.")


def _check_ids(*ids: str) -> None:
    _check_strings(*ids)
    if any("\ud800" <= character <= "\udfff" for id in ids for character in id):
        raise BacktalkError("An id or author must be valid Unicode, and that one holds a lone surrogate.")
