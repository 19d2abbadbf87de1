"""Putting files on the server's upload service (XEP-0363), where anyone with the address can read them."""

import asyncio
import ssl
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple
from xml.etree.ElementTree import Element

from backtalk import BacktalkError, File
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.connection import Connection, StanzaError
from backtalk_adapters.xmpp.stanzas import DISCO, NAMESPACES, UPLOAD, attribute, attributes

UPLOAD_SECONDS = 120
HEADERS = ("authorization", "cookie", "expires")
"""The only ones that a service may ask for."""
REFUSALS = {
    "forbidden": "does not let me upload files",
    "not-allowed": "does not let me upload files",
    "not-acceptable": "does not take a file of that size or type",
    "resource-constraint": "takes no more files from me for now",
}


class Service(NamedTuple):
    address: str
    limit: int | None
    """The size of the largest file, in bytes."""


class Uploader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._service: Service | None = None

    async def upload(self, files: Sequence[File]) -> list[str]:
        """The address of each file, once all are uploaded."""
        self._service = service = self._service or await self._find_service()
        if service.limit is not None and any(len(file.data) > service.limit for file in files):
            raise BacktalkError(f"That file is too large: my server takes up to {service.limit:,} bytes.")
        slots = [await self._ask_for_slot(service, file) for file in files]
        for file, slot in zip(files, slots, strict=True):
            await _put(file, slot)
        return [attribute(slot, "upload:slot/upload:get", "url") for slot in slots]

    async def _find_service(self) -> Service:
        server, listed = self._connection.server, list[str]()
        with suppress(StanzaError):
            items = await self._connection.ask(server, Element(f"{{{NAMESPACES['items']}}}query"))
            listed = attributes(items, "items:query/items:item", "jid")
        # A component that is down must not hold up the search.
        looks = [asyncio.create_task(self._look_at(address)) for address in (server, *listed)]
        try:
            for look in asyncio.as_completed(looks):
                if service := await look:
                    return service
        finally:
            for task in looks:
                task.cancel()
        raise BacktalkError("I cannot send files, because my server has no upload service.")

    async def _look_at(self, address: str) -> Service | None:
        with suppress(StanzaError):
            answer = await self._connection.ask(address, Element(f"{{{DISCO}}}query"))
            if UPLOAD in attributes(answer, "disco:query/disco:feature", "var"):
                limit = answer.findtext(".//form:field[@var='max-file-size']/form:value", "", NAMESPACES)
                return Service(address, int(limit) if limit.isdecimal() else None)
        return None

    async def _ask_for_slot(self, service: Service, file: File) -> Element:
        facts = {
            "filename": stanzas.writable(file.name),
            "size": str(len(file.data)),
            "content-type": file.type,
        }
        try:
            slot = await self._connection.ask(service.address, Element(f"{{{UPLOAD}}}request", facts))
        except StanzaError as refusal:
            reason = REFUSALS.get(refusal.condition, f"refused the file ({refusal.condition})")
            raise BacktalkError(f"My server {reason}.") from None
        addresses = [attribute(slot, f"upload:slot/upload:{way}", "url") for way in ("put", "get")]
        if not all(address.startswith("https://") for address in addresses):
            raise BacktalkError("I cannot send files, because my server's upload service does not use HTTPS.")
        return slot


async def _put(file: File, slot: Element) -> None:
    import aiohttp
    from yarl import URL

    asked = slot.iterfind("upload:slot/upload:put/upload:header", NAMESPACES)
    headers = {one.get("name", ""): "".join((one.text or "").splitlines()) for one in asked}
    headers = {name: value for name, value in headers.items() if name.lower() in HEADERS}
    try:
        async with aiohttp.request(
            "PUT",
            URL(attribute(slot, "upload:slot/upload:put", "url"), encoded=True),  # It may be signed.
            data=BytesIO(file.data),
            headers=headers | {"Content-Type": file.type},
            allow_redirects=False,
            ssl=await asyncio.to_thread(ssl.create_default_context),
            timeout=aiohttp.ClientTimeout(total=UPLOAD_SECONDS),
        ) as response:
            status = response.status
    except (aiohttp.ClientError, TimeoutError):
        raise BacktalkError("I could not reach my server's upload service.") from None
    if status not in range(200, 300):
        raise BacktalkError(f"My server refused the file (HTTP {status}).")
