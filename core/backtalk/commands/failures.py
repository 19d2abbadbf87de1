"""Where a handler's failure stops, and what the asker is told of it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from backtalk.errors import BacktalkError, StoreUnavailableError

APOLOGY = "Sorry, that went wrong on my side."
STORE_AWAY = "I cannot reach my store just now. Please try again in a minute."


class UnconfirmedError(BaseException):
    """It ends a handler that has asked its question. An `except Exception` must not carry on past it."""


@dataclass
class Outcome:
    failed: bool = False
    """The handler neither finished nor refused."""


@asynccontextmanager
async def excused(
    report: Callable[[BaseException], None], tell: Callable[[str], Awaitable[None]] | None
) -> AsyncIterator[Outcome]:
    outcome = Outcome()
    try:
        yield outcome
    except UnconfirmedError:
        return
    except StoreUnavailableError:
        outcome.failed, excuse = True, STORE_AWAY
    except BacktalkError as refusal:
        excuse = str(refusal)
    except (Exception, SystemExit, asyncio.CancelledError) as fault:
        if (task := asyncio.current_task()) and task.cancelling():
            raise  # The bot is stopping. Otherwise the handler only awaited something that was cancelled.
        report(fault)
        outcome.failed, excuse = True, APOLOGY
    else:
        return
    if tell:
        await tell(excuse)
