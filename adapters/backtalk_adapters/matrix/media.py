"""Uploading the files that the bot posts."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from nio.crypto.attachments import encrypt_attachment

from backtalk.errors import BacktalkError
from backtalk.files import File
from backtalk_adapters.matrix.homeserver import TOO_LARGE, ApiError, Homeserver, Json

UPLOAD = "/media/v3/upload"


async def upload_all(server: Homeserver, files: Sequence[File], *, encrypted: bool) -> list[Json]:
    """Upload some files, and give for each the fields by which a message points to it."""
    # Synapse hangs up on a file that is far too large, which would look like an outage.
    limit = await _size_limit(server)
    if limit and any(len(file.data) > limit for file in files):
        raise BacktalkError(
            f"That file is too large: the homeserver takes up to {round(limit / 2**20, 2):g} MiB."
        )
    try:
        return [await (_upload_encrypted if encrypted else _upload)(server, file) for file in files]
    except ApiError as refusal:
        if refusal.status == TOO_LARGE:
            raise BacktalkError("That file is too large for the homeserver.") from None
        raise BacktalkError(f"The homeserver does not take that file ({refusal.reason}).") from None


async def _size_limit(server: Homeserver) -> int | None:
    with suppress(ApiError):
        limit = (await server.request("GET", "v1/media/config")).get("m.upload.size")
        return limit if isinstance(limit, int) else None
    return None


async def _upload(server: Homeserver, file: File) -> Json:
    return {"url": (await server.request("POST", UPLOAD, file, filename=file.name))["content_uri"]}


async def _upload_encrypted(server: Homeserver, file: File) -> Json:
    """The homeserver learns neither its name nor its type."""
    ciphertext, keys = await asyncio.to_thread(encrypt_attachment, file.data)
    uploaded = await server.request("POST", UPLOAD, File("file", ciphertext))
    return {"file": keys | {"url": uploaded["content_uri"]}}
