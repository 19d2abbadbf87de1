"""Finding the homeserver of a user id, through `.well-known`."""

import aiohttp
from pydantic import AliasPath, BaseModel, Field, HttpUrl
from yarl import URL

from backtalk_adapters.matrix.homeserver import UnavailableError

ORIGIN = "https://{server}"
TIMEOUT = aiohttp.ClientTimeout(total=10)


class _WellKnown(BaseModel):
    base_url: HttpUrl = Field(validation_alias=AliasPath("m.homeserver", "base_url"))


async def discover(server: str) -> str:
    try:
        origin = URL(ORIGIN.format(server=server))
        async with (
            aiohttp.ClientSession(timeout=TIMEOUT) as http,
            http.get(origin / ".well-known/matrix/client") as response,
        ):
            if response.status == 404:
                return str(origin)
            response.raise_for_status()
            found = _WellKnown.model_validate_json(await response.read()).base_url
    except (aiohttp.ClientError, TimeoutError, ValueError):
        raise UnavailableError(
            f"{server} does not say where its homeserver is: set BACKTALK_MATRIX_HOMESERVER."
        ) from None
    # The password goes wherever this leads.
    if {found.scheme, *(step.url.scheme for step in (*response.history, response))} != {origin.scheme}:
        raise UnavailableError(
            f"{server} leads to its homeserver without TLS: set BACKTALK_MATRIX_HOMESERVER if you mean that."
        )
    return str(found).rstrip("/")
