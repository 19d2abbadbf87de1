"""Finding the channel of each person whom the operator names.

A channel is named after a handle, but belongs to a DID: handles change, and pass to other people.
"""

import logging
from collections.abc import Sequence
from functools import partial

from backtalk import BacktalkError, Host, retry
from backtalk.retrying import pauses
from backtalk_adapters.bluesky.appview import AppView
from backtalk_adapters.bluesky.feed import Bookmark
from backtalk_adapters.bluesky.web import NotFoundError, NotShownError, UnavailableError, announce

log = logging.getLogger(__name__)

NO_HANDLE = "handle.invalid"


async def channels_of(host: Host, appview: AppView, actors: Sequence[str]) -> dict[str, str]:
    """The name of each channel to read into, and whose it is. Actors are handles or DIDs."""
    stored = [channel.id for channel in await retry(host.channels)]
    owners = {name: did for name in stored if (did := (await Bookmark.load(host, name)).did)}
    wanted = set()
    for actor in actors:
        did = owners.get(actor, actor)
        if did not in owners.values() and (found := await _identify(appview, actor)):
            did, handle = found
            if did not in owners.values():
                owners[did if handle == NO_HANDLE or handle in owners else handle] = did
        wanted.add(did)
    return {name: did for name, did in owners.items() if did in wanted}


async def _identify(appview: AppView, actor: str) -> tuple[str, str] | None:
    """Someone's DID and handle, unless their account is closed for now."""
    try:
        profile = await retry(partial(appview.profile, actor), UnavailableError, pauses(5, 60), announce)
    except NotFoundError:
        raise BacktalkError(f"Bluesky has no account called {actor}.") from None
    except NotShownError as why:
        log.warning("Leaving out %s: %s.", actor, why)
        return None
    return profile.did, profile.handle
