"""Signing in: what the bot asks for, and the fix for each way in which Discord says no."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import discord

from backtalk.errors import BacktalkError
from backtalk.faults import report
from backtalk_adapters.discord.failures import explained

log = logging.getLogger(__name__)

PERMISSIONS = discord.Permissions(
    view_channel=True,
    read_message_history=True,
    send_messages=True,
    send_messages_in_threads=True,
    add_reactions=True,
    attach_files=True,
)
SPARE_STARTS = 20
"""Kept back from the day's logins, for the reconnections of a bot that does stay up."""

PORTAL = "the Bot page of your application at https://discord.com/developers/applications"
BAD_TOKEN = f"Discord refused BACKTALK_DISCORD_TOKEN: make a new one with Reset Token on {PORTAL}."
NO_INTENT = (
    f"The bot may not read messages: turn on Message Content Intent on {PORTAL}, "
    "or apply for it there, as a bot with over 10,000 users must each year."
)
NO_MEMBERS = (
    f"A plugin listens for members who join or leave: turn on Server Members Intent on {PORTAL}, "
    "or take that plugin out of BACKTALK_PLUGINS."
)
PUBLIC = (
    "Anyone can add it to their own server and fill your store: "
    f"unless you want that, turn off Public Bot on {PORTAL}."
)
PRIVATE = "Public Bot is off, so only you can add it."
CLOSE_CODES = {
    4004: BAD_TOKEN,
    4010: "Discord refused the shards: check BACKTALK_DISCORD_SHARDS and BACKTALK_DISCORD_SHARD_COUNT.",
    4011: "The bot needs more shards: raise BACKTALK_DISCORD_SHARD_COUNT, or unset it to let Discord choose.",
}


def usual_intents() -> discord.Intents:
    """Those that every bot asks for. `moderation` brings bans, and needs no approval."""
    return discord.Intents(guilds=True, messages=True, reactions=True, moderation=True, message_content=True)


@contextmanager
def refusals_explained() -> Iterator[None]:
    try:
        with explained():
            yield
    except discord.LoginFailure:
        raise BacktalkError(BAD_TOKEN) from None
    except discord.PrivilegedIntentsRequired:
        raise BacktalkError(NO_INTENT) from None
    except discord.ConnectionClosed as closed:
        unknown = f"Discord closed the connection with code {closed.code}."
        raise BacktalkError(CLOSE_CODES.get(closed.code, unknown)) from None
    except BacktalkError:
        raise
    except Exception as fault:  # Its text could quote the event that discord.py was reading.
        report(fault, "The connection to Discord")
        raise BacktalkError("The connection to Discord ended with a fault: see the log.") from None


async def verify(client: discord.Client, token: str) -> None:
    """Check the token and the intents over HTTP, which spends none of the day's logins."""
    await client.login(token)
    flags = client.application_flags
    if not (flags.gateway_message_content or flags.gateway_message_content_limited):
        raise BacktalkError(NO_INTENT)
    if client.intents.members and not (flags.gateway_guild_members or flags.gateway_guild_members_limited):
        raise BacktalkError(NO_MEMBERS)


async def sign_in(client: discord.AutoShardedClient, token: str) -> None:
    """Return once it is safe to open the gateway."""
    await verify(client, token)
    log.info("%s", summary(client))
    recommended, _, logins = await client.http.get_bot_gateway()
    shards = len(client.shard_ids or range(client.shard_count or recommended))
    if pause := pause_before_start(
        logins["total"], logins["remaining"], logins["reset_after"] / 1000, shards
    ):
        log.warning(
            "Only %d of today's %d logins are left, so I wait %d seconds. Is the bot restarting in a loop?",
            logins["remaining"],
            logins["total"],
            pause,
        )
        await asyncio.sleep(pause)


def pause_before_start(total: int, remaining: int, seconds_to_reset: float, shards: int) -> float:
    """Discord resets the token when the logins run out, so the second half is spread over the day."""
    if remaining - shards >= total / 2:
        return 0
    return seconds_to_reset / max(remaining // shards - SPARE_STARTS, 1)


def summary(client: discord.Client) -> str:
    is_public = client.application and client.application.bot_public
    return (
        f"Signed in as {client.user}, with the Message Content intent. {PUBLIC if is_public else PRIVATE} "
        f"To add the bot to a server, open {invitation(client)}"
    )


def invitation(client: discord.Client) -> str:
    return discord.utils.oauth_url(str(client.application_id), permissions=PERMISSIONS)
