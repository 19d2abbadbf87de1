"""Hidden channels, forums and closed servers: nobody is learned who could not be told."""

import re

import discord
import pytest

from tests.adapters.discord.realism import VIEW_CHANNEL
from tests.adapters.discord.stage import remove_bot


def hide(stage, channel):
    stage.overwrite(channel, stage.backend.bot_user.id, view_channel=False)


def told(stage):
    """The ids of the channels and threads that have the notice."""
    return [message.channel_id for message in stage.sent() if "!optout" in message.content]


async def learning_in(stage, *channels):
    return [(await stage.room(channel)).learning for channel in channels]


@pytest.mark.parametrize("in_thread", [False, True])
async def test_learning_cannot_start_where_the_bot_sees_nothing(stage, in_thread):
    where = stage.thread(stage.general) if in_thread else stage.general
    hide(stage, stage.general)
    result = await stage.slash(stage.mod, "learn", where, state="on")
    assert "View Channel" in result.response.content
    assert await stage.store.channel_keys() == []


async def test_a_slash_command_starts_learning_where_the_bot_may_not_post(stage):
    stage.overwrite(stage.general, stage.backend.bot_user.id, send_messages=False)
    await stage.slash(stage.mod, "learn", state="on")
    assert (told(stage), await learning_in(stage, stage.general)) == ([stage.general.id], [True])


async def test_without_its_bot_user_it_gives_the_invitation_and_still_forgets(learning):
    stage = learning
    await stage.say(stage.ann, "we bake rye bread")
    stage.backend.guilds[stage.guild.id] = remove_bot(stage)
    refused = await stage.slash(stage.mod, "learn", state="on")
    assert "without my bot user" in refused.response.content
    assert "scope=bot" in refused.response.content
    assert "Erased 1 message" in (await stage.slash(stage.ann, "forget me")).response.content


async def test_in_a_hidden_channel_a_moderator_can_erase_and_nobody_hears_the_chain(learning):
    stage = learning
    await stage.say(stage.ann, "we bake rye bread")
    hide(stage, stage.general)
    assert "View Channel" in (await stage.slash(stage.ann, "say")).response.content
    assert "Only a moderator" in (await stage.slash(stage.ann, "forget all")).response.content
    question = await stage.slash(stage.mod, "forget all")
    assert (await stage.room()).channel.name == "general"
    await stage.mod.click(question.response, label="Confirm")
    await stage.settle()
    assert await stage.learned() == []


async def test_a_hidden_channels_stand_in_name_is_not_learned(learning):
    stage = learning
    hide(stage, staff := stage.guild.create_text_channel("staff"))
    await stage.say(stage.ann, f"ask in {staff.mention}")
    assert await stage.learned() == ["ask in #somewhere"]


@pytest.mark.parametrize("needs_tag", [False, True])
async def test_a_forum_is_told_in_a_post_of_its_own(stage, needs_tag):
    forum = stage.guild.create_forum_channel("recipes")
    if needs_tag:
        stage.realism.tagged_forums.add(forum.id)
        tag = {"id": "7", "name": "other", "moderated": False, "emoji_id": None, "emoji_name": None}
        stage.backend.edit_channel(forum.id, {"available_tags": [tag]})
    first, second = stage.thread(forum), stage.thread(forum)
    await stage.say(stage.mod, "!learn on", first)
    own_post, asked_in = (stage.backend.channels[id] for id in told(stage))
    assert (own_post.parent_id, own_post.name, asked_in.id) == (
        forum.id,
        "backtalk: Learning is on",
        first.id,
    )
    await stage.say(stage.ann, "we bake rye bread", first)
    assert await stage.say(stage.ann, "!seed rye", second) == ["we bake rye bread"]


@pytest.mark.parametrize("kind", ["forum", "text"])
async def test_a_thread_cannot_start_learning_if_its_channel_cannot_be_told(stage, kind):
    parent = getattr(stage.guild, f"create_{kind}_channel")("recipes")
    stage.overwrite(parent, stage.backend.bot_user.id, send_messages=False)
    [refusal] = await stage.say(stage.mod, "!learn on", stage.thread(parent))
    assert "Send Messages" in refusal
    assert await stage.store.channel_keys() == []


async def test_a_server_learns_where_everyone_reads_and_was_told(stage):
    staff, muted = stage.guild.create_text_channel("staff"), stage.guild.create_text_channel("muted")
    forum = stage.guild.create_forum_channel("recipes")
    stage.overwrite(staff, stage.guild.id, view_channel=False)
    stage.overwrite(muted, stage.backend.bot_user.id, send_messages=False)
    *_, summary = await stage.say(stage.mod, "!learn on server")
    assert summary == "Learning is on in 2 channels. I left out 1 where I could not post the notice."
    assert len(told(stage)) == 2
    assert await learning_in(stage, stage.general, forum, staff, muted) == [True, True, False, False]


@pytest.mark.parametrize("has_lobby", [False, True])
async def test_a_closed_server_learns_in_its_members_channels(stage, has_lobby):
    art, staff = stage.guild.create_text_channel("art"), stage.guild.create_text_channel("staff")
    members = stage.guild.create_role("members", permissions=discord.Permissions(view_channel=True))
    everyone = stage.backend.guilds[stage.guild.id].roles[stage.guild.id].permissions
    stage.backend.edit_role(stage.guild.id, stage.guild.id, {"permissions": everyone & ~VIEW_CHANNEL})
    stage.backend.add_member_role(stage.guild.id, stage.mod.id, members.id)
    stage.overwrite(staff, members.id, view_channel=False)
    for channel in (stage.general, art, staff):
        stage.overwrite(channel, stage.moderators.id, view_channel=True)
    if has_lobby:
        stage.overwrite(stage.guild.create_text_channel("lobby"), stage.guild.id, view_channel=True)
        *_, summary = await stage.say(stage.mod, "!learn on server")
        assert "1 channel" in summary
        assert "again" in summary
    [question] = await stage.say(stage.mod, "!learn on server")
    assert "#general, #art" in question
    assert await learning_in(stage, stage.general, art) == [False, False]
    await stage.say(stage.mod, "!confirm")
    assert await learning_in(stage, stage.general, art, staff) == [True, True, False]
    assert told(stage)[-2:] == [stage.general.id, art.id]
    assert await stage.say(stage.mod, "!learn on server") == [f"Learning is on in {2 + has_lobby} channels."]


@pytest.mark.parametrize(
    ("moderates", "asked_in", "offered"),
    [(True, "general", ["general", "art", "soup"]), (False, "general", ["general"]), (True, "staff", [])],
)
async def test_a_closed_server_offers_only_what_ordinary_readers_see(stage, moderates, asked_in, offered):
    """The staff's role opens fewer channels than the members', since the staff hold both."""
    channels = {"general": stage.general}
    channels |= {name: stage.guild.create_text_channel(name) for name in ("art", "soup", "staff")}
    members = stage.guild.create_role("members")
    staff = stage.moderators if moderates else stage.guild.create_role("helpers")
    for name, channel in channels.items():
        stage.overwrite(channel, stage.backend.bot_user.id, view_channel=True)
        stage.overwrite(channel, stage.guild.id, view_channel=False)
        if name != "staff":
            stage.overwrite(channel, members.id, view_channel=True)
        if name in ("general", "staff"):
            stage.overwrite(channel, staff.id, view_channel=True)
    stage.backend.add_member_role(stage.guild.id, stage.mod.id, members.id)
    [answer] = await stage.say(stage.mod, "!learn on server", channels[asked_in])
    assert re.findall(r"#(\w+)", answer) == offered


async def test_a_closed_server_is_told_where_to_ask(stage):
    stage.overwrite(stage.general, stage.guild.id, view_channel=False)
    for member in (stage.mod, stage.backend.bot_user):
        stage.overwrite(stage.general, member.id, view_channel=True)
    assert "one that members can" in (await stage.say(stage.mod, "!learn on server"))[0]


async def test_the_hourly_review_notices_a_channel_that_a_role_has_hidden(learning):
    stage = learning
    await stage.say(stage.ann, "we bake rye bread")
    for role in stage.backend.guilds[stage.guild.id].roles.values():
        stage.backend.edit_role(stage.guild.id, role.id, {"permissions": 0})
    await stage.settle()
    assert (await stage.room()).lost is None
    await stage.adapter.client._review_shards()
    await stage.settle()
    assert (await stage.room()).lost


async def test_an_age_restricted_channel_is_the_source_of_no_ordinary_one(stage):
    async def restrict(channel, restricted):
        stage.realism.restrict(channel, restricted)
        await stage.settle()

    async def echoes():
        return await stage.say(stage.ann, "!say") == ["we bake rye bread"]

    adults = stage.guild.create_text_channel("adults")
    await restrict(adults, True)
    await stage.say(stage.mod, "!learn on", adults)
    await stage.say(stage.ann, "we bake rye bread", adults)
    assert "age-restricted" in (await stage.say(stage.mod, "!set source #adults"))[0]
    await restrict(adults, False)
    await stage.say(stage.mod, "!set source #adults")
    await stage.say(stage.mod, "!confirm")
    assert await echoes()
    await restrict(adults, True)
    assert not await echoes()
    await restrict(stage.general, True)
    assert await echoes()
    async with stage.downtime():
        stage.realism.restrict(stage.general, False)
    assert not await echoes()


async def test_a_private_thread_follows_its_parents_age_limit(stage):
    thread = stage.thread(stage.general, private=True)
    await stage.say(stage.mod, "!learn on", thread)
    stage.realism.restrict(stage.general, True)
    await stage.settle()
    assert (await stage.room(thread)).channel.age_restricted
