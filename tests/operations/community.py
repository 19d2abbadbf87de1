"""A small made-up community with a bit of everything that the store can hold."""

import re
from datetime import UTC, datetime, timedelta

from backtalk.chain import contents, timeline
from backtalk.chain.indexes import PAGE
from backtalk.events import Channel, Message, User
from backtalk.jobs import Job
from backtalk.privacy.retention import PURGE_AFTER_LOSS
from backtalk.privacy.selection import Selection
from backtalk.redis import keys
from backtalk.redis.scanning import matching_keys
from backtalk.upkeep.verify import verify

GARDEN = Channel(key="discord:1", name="garden", server="7")
KITCHEN = Channel(key="discord:2", name="kitchen", server="7")
ATTIC = Channel(key="matrix:!attic:example.org", encrypted=True)
START = datetime(2024, 5, 1, tzinfo=UTC)
CHORES = re.compile("scrub|whereabouts")
"""Jobs that any removal plans."""
PEOPLE = ("ann", "bob", "cat", "dan", "eve", "fay")


def said(n, channel=GARDEN, text=None, by=None, **fields):
    author = by or PEOPLE[n % len(PEOPLE)]
    return Message(
        channel=channel,
        id=f"m{n}",
        author=User(id=author, name=author.title()),
        text=text or f"The heron saw pike{n % 9}, the end",
        time=START + timedelta(minutes=n),
        **fields,
    )


async def found_community(store):
    garden, kitchen, attic = [await store.room(channel) for channel in (GARDEN, KITCHEN, ATTIC)]
    later = START + timedelta(days=1)
    await garden.set_learning(True, START)
    await garden.learn([said(n) for n in range(2 * PAGE)])
    await garden.learn([said(300, GARDEN.model_copy(update={"thread": "pond"}), "Frogs in a thread")])
    await garden.learn([said(306, text="今日は猫が好き 🐈\nStraße,  two spaces!")])
    await garden.revise(said(0, text="An edited otter", edited=later, edit_ids=("e1",)))
    await garden.delete(["m1"])
    await garden.set("length", "12")
    await garden.block("turnip")
    await garden.block("swede", server=True)
    await garden.ignore(User(id="gus", name="Gus"), server=True)
    await garden.notes("dice").set("rolls", [4, 2])
    await kitchen.learn([said(n, KITCHEN, f"Soup number {n}") for n in range(12)], archive=True)
    await attic.learn([said(n, ATTIC, f"Box number {n}") for n in range(3)], archive=True)
    await kitchen.erase(Selection(author="dan"), later)
    await store.erasure.forget("discord", "eve", later)
    await store.erasure.forget("discord", "fay", later, opt_out=True)
    await store.connection.call("HSET", keys.adapter_notes("matrix"), "\0since", '"s42"')
    await attic.entry.amend({"lost": 4e9 - PURGE_AFTER_LOSS})
    await store.connection.call("ZADD", keys.JOBS, 4e9, Job(kind="purge", room=attic.id).entry)


async def portrait(store):
    """All that a store holds, in terms that do not depend on room ids or message numbers."""
    call, picture, keys_by_id = store.connection.call, {}, {}
    for key in await store.channel_keys():
        room = await store.room(Channel(key=key))
        await room.refresh()
        assert await verify(room) == []
        keys_by_id[room.id] = key
        records = [record for _, record in await room.chain.fetch(await timeline.everything(room.chain))]
        fields = await call("HGETALL", room.chain.keys.room)
        marks = await call("HGETALL", room.chain.keys.erased)
        picture[key] = {
            "messages": records,
            "authors": await contents.users(room.chain, sorted({record.author for record in records})),
            "former names": await contents.former_names(room.chain),
            "fields": {name: fields[name] for name in fields.keys() - {b"next", b"revision"}},
            "marks": marks,
            "plugins": await call("HGETALL", keys.plugin_data(room.id)),
        }

    def plain(text):
        for room_id, key in keys_by_id.items():
            text = text.replace(room_id, key)
        return text

    for name in await matching_keys(store.connection, "*"):
        kind = await call("TYPE", name)
        if plain(name) != name or name.endswith("whereabouts"):  # Verify has checked these.
            picture[plain(name)] = kind
        elif kind in (b"hash", b"set", b"zset"):
            read = {b"hash": ("HGETALL", name), b"set": ("SMEMBERS", name), b"zset": ("ZSCAN", name, 0)}[kind]
            items = await call(*read)
            items = items.items() if kind == b"hash" else items[1] if kind == b"zset" else items
            picture[name] = sorted(plain(repr(item)) for item in items if not CHORES.search(repr(item)))
    return {name: value for name, value in picture.items() if value}
