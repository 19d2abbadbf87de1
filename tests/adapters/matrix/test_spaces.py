"""A Space as a server."""

import pytest

from tests.adapters.matrix.stage import VIA, belongs, link, make_space
from tests.adapters.matrix.synapse import ENCRYPTION

NO_SERVER = "not part of a server"


@pytest.fixture
async def space(chat, synapse):
    """A Space of ann's, which holds the chat's room. She has no power level there."""
    await chat.post("bob", "we bake bread")
    space = await make_space(chat, synapse.ann, synapse.mod, synapse.bob)
    await link(chat, space, synapse.ann)
    return space


async def test_server_scope_covers_the_rooms_of_the_space_and_no_others(space, chat, synapse):
    inside, outside = await chat.open_channel("Inside"), await chat.open_channel("Outside")
    await link(inside, space, synapse.ann)
    for room in (inside, outside):
        await room.ask("mod", "!learn on")
        await room.post("bob", "we brew tea")
    await chat.restart()
    await chat.ask("ann", "!forget user @bob server")
    await chat.ask("ann", "!confirm")
    assert [await room.learned() for room in (chat, inside, outside)] == [[], [], ["we brew tea"]]


async def test_a_space_is_no_channel(space, chat, synapse):
    assert not [event for event in chat.engine.seen if event.channel.id == space]
    assert [channel.key for channel in await chat.engine.adapter.joined_channels()] == [chat.key]


async def test_only_members_who_may_add_rooms_and_ban_manage_it(space, chat, synapse):
    async def is_allowed():
        return "manages this server" not in await chat.ask("mod", "!block coin server")

    def set_levels(**changes):
        levels = synapse.ann.state(space, "m.room.power_levels")
        synapse.ann.set_state(space, "m.room.power_levels", levels | changes)

    assert not await is_allowed()
    set_levels(events={"m.space.child": 0})
    assert not await is_allowed()
    set_levels(events={"m.space.child": 100}, users={synapse.mod.id: 50})
    assert not await is_allowed()
    set_levels(events={})
    assert await is_allowed()
    synapse.mod.leave(space)
    assert not await is_allowed()


async def test_a_manager_cannot_share_a_room_that_they_are_not_in(space, chat, synapse):
    private = await chat.open_channel("Private")
    await link(private, space, synapse.ann)
    await private.ask("mod", "!learn on")
    await private.leave("ann")
    assert "moderates both" in await chat.ask("ann", "!set source Private")


@pytest.mark.parametrize("claim", ["m.space.child", "m.space.parent"])
async def test_a_link_from_one_side_counts_for_nothing(chat, synapse, claim):
    space = await make_space(chat, synapse.mod)
    here, there = (space, chat.room) if claim == "m.space.child" else (chat.room, space)
    synapse.mod.set_state(here, claim, VIA, there)
    await chat.restart()
    assert NO_SERVER in await chat.ask("mod", "!block coin server")


@pytest.mark.parametrize("how", ["unlisted", "disowned", "bot kicked", "bot kicked while down"])
async def test_a_room_that_leaves_keeps_its_chain_and_rules_and_is_out_of_reach(space, chat, synapse, how):
    await chat.ask("ann", "!block coin server")
    if "down" in how:
        await chat.stop()
    if how == "unlisted":
        synapse.ann.set_state(space, "m.space.child", {}, chat.room)
    elif how == "disowned":
        synapse.mod.set_state(chat.room, "m.space.parent", {}, space)
    else:
        synapse.ann.kick(space, chat.account)
    if "down" in how:
        await chat.start()
    await belongs(chat, "")
    await chat.post("bob", "buy my coin")
    assert await chat.learned() == ["we bake bread"]
    assert NO_SERVER in await chat.ask("mod", "!block tea server")
    former = (await chat.stored()).channel.model_copy(update={"server": space})
    assert await chat.store.directory.of_server(former) == []


async def test_a_room_takes_on_the_rules_when_the_bot_enters_its_space(space, chat, synapse):
    await chat.ask("ann", "!block coin server")
    later = await chat.open_channel("Later")
    await later.ask("mod", "!learn on")
    await link(later, space, synapse.ann)
    await later.post("bob", "buy my coin")
    assert await later.learned() == []

    other = synapse.bob.create_room(creation_content={"type": "m.space"})
    synapse.bob.set_state(other, "m.space.child", VIA, later.room)
    synapse.mod.set_state(later.room, "m.space.parent", VIA | {"canonical": True}, other)
    assert "manages this server" not in await later.ask("ann", "!block tea server")
    synapse.bob.invite(other, chat.account)
    await belongs(later, other)


async def test_of_several_parents_the_canonical_one_counts_and_else_the_lowest(chat, synapse):
    low, high = sorted([await make_space(chat, synapse.mod) for _ in range(2)])
    await link(chat, high, synapse.mod)
    await link(chat, low, synapse.mod)
    await link(chat, high, synapse.mod, canonical=True)
    await chat.restart()
    assert (await chat.stored()).channel.server == high


async def test_learning_starts_across_the_rooms_that_all_members_can_join(space, chat, synapse):
    def restricted(to):
        return {"join_rule": "restricted", "allow": [{"type": "m.room_membership", "room_id": to}]}

    rooms = []
    for rules in ({"join_rule": "public"}, restricted(space), restricted(chat.room), {"join_rule": "invite"}):
        rooms.append(room := await chat.open_channel("Another"))
        synapse.mod.set_state(room.room, "m.room.join_rules", rules)
        await link(room, space, synapse.ann)
    synapse.mod.set_state(rooms[1].room, "m.room.encryption", ENCRYPTION["content"])
    assert "3 channels" in await chat.ask("ann", "!learn on server")
    assert [(await room.stored()).learning for room in rooms] == [True, True, False, False]
    assert [len(room.news()) for room in rooms] == [1, 1, 0, 0]


async def test_a_name_means_the_room_in_the_same_space(space, chat, synapse):
    inside, _ = await chat.open_channel("General"), await chat.open_channel("General")
    await link(inside, space, synapse.ann)
    assert (
        await chat.engine.adapter.find_channel((await chat.stored()).channel, "general")
    ).key == inside.key
