"""Authors' names: which one is kept, and what stays once it has gone."""

from io import BytesIO

import pytest

from backtalk import Selection, User
from backtalk.chain import contents
from backtalk.chain.names import MOST_FORMER_NAMES, name_digest
from backtalk.upkeep.backup import back_up
from backtalk.upkeep.restore import restore
from tests.chatting import ago
from tests.core.teaching import CHANNEL, message, taught

MARY = User(id="U7", name="Mary Jane Watson")


def digests(*plain):
    return {name_digest(name.encode()) for name in plain}


HERS = digests("u7", "mary jane watson", "mary jane ")


def named(name, days_ago, id="ann"):
    return message("hello there", author=User(id=id, name=name), time=ago(days=days_ago))


@pytest.mark.parametrize(
    "remove",
    [
        lambda store, room, said: store.erasure.forget("console", MARY.id),
        lambda store, room, said: room.erase(Selection(word="rye")),
        lambda store, room, said: room.delete([said.id]),
        lambda store, room, said: room.revise(said.model_copy(update={"text": "", "edited": ago()})),
        lambda store, room, said: room.set("keep", "1"),
    ],
    ids=["forget", "erase", "delete", "edit", "roll off"],
)
async def test_digests_stay_when_the_last_message_goes(store, remove):
    earlier, said = (message(text, author=MARY, time=ago(days=1)) for text in ("oat cake", "rye bread"))
    room = await taught(store, earlier, said, "owls hunt")
    await room.delete([earlier.id])
    assert await contents.former_names(room.chain) == set()
    await remove(store, room, said)
    assert await contents.former_names(room.chain) == HERS


async def test_a_replaced_name_is_a_former_name(store):
    await taught(store, named("Old", 2))
    room = await taught(store, named("New", 1))
    assert await contents.former_names(room.chain) == digests("old")


async def test_they_go_with_a_wipe_and_come_back_with_a_restore(store):
    room = await taught(store, message("rye bread", author=MARY), "owls hunt")
    await room.erase(Selection(author=MARY.id))
    await back_up(store, file := BytesIO())
    await room.wipe()
    assert await contents.former_names(room.chain) == set()
    await restore(store, BytesIO(file.getvalue()), replace=True)
    assert await contents.former_names((await store.room(CHANNEL)).chain) == HERS


async def test_at_the_limit_names_that_rolled_off_make_room_first(store):
    room = await taught(store, message("rye bread", author=MARY))
    await room.erase(Selection(author=MARY.id))
    await taught(store, *(named(f"Guest{n}", 1, f"g{n}") for n in range(MOST_FORMER_NAMES // 2 + 50)))
    await room.set("keep", "1")
    former = await contents.former_names(room.chain)
    assert len(former) == MOST_FORMER_NAMES
    assert former > HERS


@pytest.mark.parametrize(
    "archives",
    [
        [[("New", 1)], [("Old", 9)]],
        [[("New", 1), ("Old", 9)]],
        [[("Old", 9), ("Bob", 0, "bob")], [("New", 1)]],
        [[("New", 2), ("", 1)]],
    ],
)
async def test_an_author_keeps_their_latest_name_in_whatever_order_archives_come(store, archives):
    for archive in archives:
        room = await taught(store, *(named(*fields) for fields in archive))
    assert await contents.users(room.chain, ["ann"]) == [User(id="ann", name="New")]
