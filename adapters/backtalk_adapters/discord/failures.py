"""What goes wrong on the way to Discord, as plain sentences that quote nobody."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import aiohttp
import discord

from backtalk.errors import BacktalkError
from backtalk.retrying import retry

PAUSES = (1, 5, 30, 120)
"""The seconds between the attempts of work that nobody is waiting for."""

Result = TypeVar("Result")


class OutageError(BacktalkError):
    """Discord gave no real answer, so nothing can be concluded."""


class GoneError(BacktalkError):
    """It has been deleted."""


class DeniedError(BacktalkError):
    """The bot lacks a permission."""


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except discord.NotFound:
        raise GoneError("That no longer exists on Discord.") from None
    except discord.Forbidden:
        raise DeniedError("I lack the permission for that in this channel.") from None
    except discord.HTTPException as refusal:
        if refusal.status == 429 or refusal.status >= 500:
            raise OutageError(f"Discord is not answering just now (status {refusal.status}).") from None
        if refusal.status == 413:
            raise BacktalkError("That is more than Discord takes in one message.") from None
        raise BacktalkError(f"Discord refused that (status {refusal.status}, code {refusal.code}).") from None
    except (aiohttp.ClientError, OSError):
        raise OutageError("Discord cannot be reached: check the network.") from None


async def retry_outages(request: Callable[[], Awaitable[Result]]) -> Result:
    """Repeat a reading request through a short outage."""
    return await retry(request, OutageError, PAUSES)


def quieten_library() -> None:
    """discord.py logs whole payloads at its lower levels, and exceptions with their text."""
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    logging.getLogger("discord").setLevel(logging.WARNING)
    for module in ("client", "gateway", "shard", "state"):
        logging.getLogger(f"discord.{module}").addFilter(_name_the_exception_only)


def _name_the_exception_only(record: logging.LogRecord) -> bool:
    if record.exc_info and record.exc_info[0]:
        record.msg, record.exc_info = f"{record.msg} ({record.exc_info[0].__name__})", None
    return True
