"""A person's records, from the server that holds their account.

The AppView has no copy of their AI preferences, and goes on showing a post that vanished without a deletion.
"""

import re
from collections.abc import AsyncIterator
from typing import Any

from backtalk_adapters.bluesky.records import AI_PREFERENCE, HANDLE, POST, Wire, is_objection
from backtalk_adapters.bluesky.web import UnavailableError, Web

PAGE = 100
MOST_PAGES = {AI_PREFERENCE: 10, POST: 10_000}


class Service(Wire):
    id: str
    service_endpoint: Any


class Document(Wire):
    """What a DID stands for."""

    service: tuple[Service, ...] = ()


class Record(Wire):
    uri: str
    value: Any


class Records(Wire):
    records: tuple[Record, ...]
    cursor: str | None = None


class Repositories:
    def __init__(self, web: Web, directory: str) -> None:
        self._web = web
        self._directory = directory

    async def objects_to_ai(self, did: str) -> bool:
        return any([is_objection(record.value) async for record in self._records(did, AI_PREFERENCE)])

    async def post_ids(self, did: str) -> set[str]:
        return {record.uri async for record in self._records(did, POST)}

    async def _records(self, did: str, collection: str) -> AsyncIterator[Record]:
        document = await self._web.get(document_address(did, self._directory), Document)
        address = f"{server_address(document, self._directory)}/xrpc/com.atproto.repo.listRecords"
        query = {"repo": did, "collection": collection, "limit": str(PAGE)}
        for _ in range(MOST_PAGES[collection]):
            page = await self._web.get(address, Records, **query)
            for record in page.records:
                yield record
            if not (page.records and page.cursor) or page.cursor == query.get("cursor"):
                return
            query["cursor"] = page.cursor


def document_address(did: str, directory: str) -> str:
    if site := re.fullmatch(f"did:web:({HANDLE})", did):
        return f"https://{site[1]}/.well-known/did.json"
    return f"{directory}/{did}"


def server_address(document: Document, directory: str) -> str:
    """Anyone can name any server, so it must be a domain with TLS, unless the directory itself has none."""
    allowed = rf"https://{HANDLE}" if directory.startswith("https:") else r"https?://[a-z0-9.-]+"
    for service in document.service:
        address = str(service.service_endpoint).removesuffix("/")
        if service.id.endswith("#atproto_pds") and re.fullmatch(rf"{allowed}(:[0-9]+)?", address):
            return address
    raise UnavailableError("Their DID names no server that I may ask.")
