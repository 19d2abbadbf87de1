"""Questions that wait for `!confirm`. A command's is a key in the store, so it outlasts a restart."""

import asyncio
from collections.abc import Awaitable, Callable
from math import inf

from backtalk.events import Channel, Invoked, User
from backtalk.redis import keys
from backtalk.redis.expiring import Expiring
from backtalk.store import Store

CONFIRM_SECONDS = 60


class Question(Invoked):
    """The call that asked. A listener's names no command."""

    post: str = ""
    """The id of the post in which the bot asked it."""
    lapses: float = inf


Rerun = Callable[[Question], Awaitable[None]]


class Questions:
    """A person has one open question in a channel or thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._reruns: dict[tuple[str, float], Rerun] = {}
        """A listener's event holds someone's words, which must not reach the store this way."""

    async def ask(self, call: Invoked, post: str, rerun: Rerun | None) -> None:
        question = Question(**dict(call) | {"post": post}, lapses=self._store.clock.time() + CONFIRM_SECONDS)
        await self._slot(call.channel, call.author).put(question.model_dump_json(), CONFIRM_SECONDS)
        if rerun:
            self._reruns[key := (call.author.id, question.lapses)] = rerun
            asyncio.get_running_loop().call_later(CONFIRM_SECONDS, self._reruns.pop, key, None)

    async def take(self, channel: Channel, asker: User, post: str | None = None) -> Question | None:
        """Close someone's open question. With a `post`, only if it was asked there."""
        slot = self._slot(channel, asker)
        stored = await slot.get()
        question = Question.model_validate_json(stored) if stored else None
        if question is None or post not in (None, question.post) or not await slot.drop():
            return None
        return question if self._store.clock.time() <= question.lapses else None

    def rerun_of(self, question: Question) -> Rerun | None:
        return self._reruns.pop((question.author.id, question.lapses), None)

    def _slot(self, channel: Channel, asker: User) -> Expiring:
        return Expiring(self._store.connection, keys.pending(f"{channel.key} {channel.thread} {asker.id}"))
