"""The operator's guide: one language model, which a process's channels take turns with."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple

from cachetools import TTLCache

from backtalk.chain import contents
from backtalk.chain.chain import Chain
from backtalk.faults import contained
from backtalk.guide import language
from backtalk.speech.candidate import Candidate
from backtalk.speech.choosing import choose
from backtalk.speech.memory import Memory
from backtalk.speech.request import Request

if TYPE_CHECKING:
    from backtalk.guide.reader import Primer

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M"
ON = ("on", "true", "yes", "1")
DEADLINE = 3.0
"""Seconds, after which the plain answer is given."""
LAST_STEP = 0.85
"""After this share of the deadline, the search ends with what it has."""
MOST_ASKING = 2
"""One channel has the model, and one may wait for it."""

VERDICT_SECONDS, VERDICTS = 24 * 60 * 60, 10_000


class Guide:
    """Proposes answers with a language model, which runs in its own thread so that the event loop goes on."""

    def __init__(self, setting: str) -> None:
        """The setting is "on", or a model's name or folder. Nothing is loaded yet."""
        self.model = DEFAULT_MODEL if setting.strip().lower() in ON else setting.strip()
        self.deadline = DEADLINE
        self._thread = ThreadPoolExecutor(1, "guide")
        self._loading: asyncio.Future[None] | None = None
        self._primer: Primer | None = None
        self._turn = asyncio.Lock()
        self._asking: set[Memory] = set()
        self._verdicts: TTLCache[tuple[str, int], asyncio.Task[bool]] = TTLCache(VERDICTS, VERDICT_SECONDS)

    async def load(self, *chains: Chain) -> None:
        """Load the model, downloading it the first time, and test it on any chains that are given."""
        self._loading = self._loading or self._in_thread(self._load)
        await asyncio.shield(self._loading)
        if primer := self._primer:
            for chain in chains:
                await asyncio.shield(await self._verdict(primer, chain))

    async def start(self) -> None:
        """Load the model for a process that can go on without it, and log the reason if that fails."""
        with contained("Loading the guide"):
            await self.load()
            log.info("The guide, %s, is ready.", self.model)

    async def suits(self, chain: Chain) -> bool | None:
        """Whether the model knows a chain's language well enough to help. None until that is tested."""
        if not (self._primer and await chain.size()):
            return None
        verdict = await self._verdict(self._primer, chain)
        return verdict.result() if verdict.done() else None

    async def propose(self, request: Request) -> list[Candidate] | None:
        """Answers from a beam search and the best plain candidates, each with the model's `Reading`.

        It gives None at once if the model is loading or busy, or does not know the channel's language.
        """
        channel, chain = request.options.said, request.options.chain
        if not (self._primer and request.habits.size) or await self.suits(chain) is False:
            return None
        if channel in self._asking or len(self._asking) == MOST_ASKING:
            return None
        self._asking.add(channel)
        ending = asyncio.get_running_loop().time() + LAST_STEP * self.deadline
        try:
            with contained("The guide"), suppress(TimeoutError):
                async with asyncio.timeout(self.deadline):
                    if await asyncio.shield(await self._verdict(self._primer, chain)):
                        async with self._turn:
                            return await self._search(self._primer, request, ending)
        finally:
            self._asking.remove(channel)
        return []

    def _load(self) -> None:
        from backtalk.guide.model import Model
        from backtalk.guide.reader import Primer

        self._primer = Primer(Model.load(self.model))

    def _in_thread(
        self, work: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> asyncio.Future[Result]:
        return asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def _search(self, primer: "Primer", request: Request, ending: float) -> list[Candidate]:
        from backtalk.guide import search

        chain, rng = request.options.chain, request.options.rng
        rivals = [choice.candidate for choice in await choose(request, search.RIVALS)]
        openers = await contents.sample(chain, search.OPENERS, search.OPENERS_BYTES, rng)
        found = await self._in_thread(search.Search, request, primer, [one.record for one in openers], rivals)
        while found.is_open and asyncio.get_running_loop().time() < ending:
            states = found.new_states()
            drawn = await chain.draw(states, pages=1, each=search.DRAWS, draws=3 * search.DRAWS, rng=rng)
            await self._in_thread(found.advance, states, [record for some in drawn for record in some])
        return await self._in_thread(found.candidates)

    async def _verdict(self, primer: "Primer", chain: Chain) -> asyncio.Task[bool]:
        """The test of a chain's language. It is made again each day, and when the chain has doubled."""
        key = chain.keys.room, (await chain.size()).bit_length()
        if not (verdict := self._verdicts.get(key)):
            verdict = self._verdicts[key] = asyncio.create_task(self._test(primer, chain, key))
        return verdict

    async def _test(self, primer: "Primer", chain: Chain, key: tuple[str, int]) -> bool:
        with contained("The guide's test of a channel"):
            surprise = await language.surprise(chain, lambda line: self._in_thread(primer.cost, line))
            return surprise <= language.MOST_SURPRISE
        self._verdicts.pop(key, None)
        return False
