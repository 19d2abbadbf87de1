"""All that a platform's rooms hold of one person, for them or for the operator to read."""

import json
import re
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from backtalk.chain import contents
from backtalk.chain.record import Record, moment
from backtalk.pacing import paced
from backtalk.privacy import alarms
from backtalk.privacy.consent import Consent
from backtalk.privacy.identity import former_ids
from backtalk.privacy.selection import Selection
from backtalk.redis import keys
from backtalk.redis.scanning import scan
from backtalk.rules.directory import Directory
from backtalk.rules.entry import RoomEntry

Row = dict[str, Any]

_encode = json.JSONEncoder(ensure_ascii=False).encode


async def personal_data(directory: Directory, platform: str, user_id: str) -> AsyncIterator[str]:
    """A person's messages, timers and parts of plugins' data, as JSON Lines that each name their channel.

    A message's line is as an import reads it. Each other line has a `kind`, and no `text`.
    """
    heard = await directory.by_ids(await Consent(directory.connection, platform).rooms(user_id))
    for entry in sorted(
        {*heard, *await directory.with_plugin_data(platform)}, key=lambda one: one.channel.key
    ):
        async for row in _held_in(entry, user_id):
            yield json_line({"channel": entry.channel.key, **row})


def message_row(record: Record, name: str) -> Row:
    fields = {
        "id": record.id,
        "author": record.author,
        "name": name,
        "time": _iso(record.time),
        "edited": record.edited and _iso(record.edited),
        "thread": record.thread,
        "edit_ids": record.edit_ids,
        "text": record.text,
    }
    return {field: value for field, value in fields.items() if value}


def json_line(row: Row) -> str:
    return _encode(row) + "\n"


def parts_about(is_theirs: Callable[[str], bool], value: Any) -> Iterator[Any]:
    """The parts of some JSON that name a person: items under their id, and objects with it as a value.

    What other people have beside them is left out.
    """
    if isinstance(value, dict):
        if any(_names(is_theirs, item) for item in value.values()):
            yield value
            return
        for name, item in value.items():
            parts = [item] if _names(is_theirs, name) else parts_about(is_theirs, item)
            yield from ({name: part} for part in parts)
    elif isinstance(value, list):
        for item in value:
            yield from [item] if _names(is_theirs, item) else parts_about(is_theirs, item)


async def _held_in(entry: RoomEntry, user_id: str) -> AsyncIterator[Row]:
    [person] = await contents.users(entry.chain, [user_id])
    async for some in Selection(author=user_id).messages(entry.chain):
        for _, record in some:
            yield message_row(record, person.name)
    if user_id in entry.rules.ignored:
        yield {"kind": "ignored", "name": entry.rules.ignored[user_id]}
    ids = {user_id, *await former_ids(entry).get(user_id, [])}
    async for fields in scan(entry.connection, keys.plugin_data(entry.id)):
        async for field, stored in paced(fields.items()):
            owner, _, name = field.decode().partition("\0")
            for row in _plugin_rows(owner, name, json.loads(stored), ids):
                yield row


def _plugin_rows(owner: str, name: str, value: Any, ids: set[str]) -> Iterator[Row]:
    if owner != alarms.OWNER:
        for part in parts_about(ids.__contains__, {name: value}):
            yield {"kind": "plugin data", "plugin": owner, "data": part}
    elif value.get("person", {}).get("id") in ids:
        yield {"kind": "timer", **value}


def _names(is_theirs: Callable[[str], bool], value: object) -> bool:
    if not isinstance(value, str | int):
        return False
    text = str(value).encode(errors="replace").decode()
    return any(map(is_theirs, {text, re.split("[:/ ]", text, maxsplit=1)[-1]}))  # As in `motto:ID`.


def _iso(milliseconds: int) -> str:
    return moment(milliseconds).isoformat(timespec="milliseconds").replace(".000", "").replace("+00:00", "Z")
