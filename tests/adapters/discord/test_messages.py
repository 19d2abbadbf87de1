"""What is learned from Discord's kinds of message, and how answers are posted."""

import discord
import pytest
from simcord.enums import MessageType

from backtalk import BacktalkError, Channel, Reply
from tests.adapters.discord.stage import pings


async def test_mentions_are_learned_as_plain_names(learning):
    stage = learning
    cy = stage.guild.add_member(stage.env.create_user("cy", global_name="Cyrus"))
    sly = stage.guild.add_member(stage.env.create_user("sly", global_name=stage.bob.mention))
    await stage.say(
        stage.ann, f"thanks {cy.mention} and {stage.moderators.mention} in {stage.general.mention}"
    )
    await stage.say(stage.ann, f"wave to {sly.mention} or @everyone")
    assert await stage.say(stage.ann, "!seed thanks") == ["thanks Cyrus and moderators in #general"]
    assert "<@" not in (await stage.say(stage.ann, "!seed wave"))[0]


async def test_nothing_that_the_bot_sends_may_ping(learning):
    stage = learning
    await stage.say(stage.ann, "wake @everyone up")
    assert await stage.say(stage.ann, "!seed everyone") == ["wake @everyone up"]
    await stage.say(stage.ann, "!seed @here")
    await stage.slash(stage.ann, "seed", words="wake")
    bodies = [request.json for request in stage.env.http_requests if request.method == "POST"]
    assert len(bodies) == 4
    for body in bodies:
        allowed = body.get("data", body)["allowed_mentions"]
        assert allowed["parse"] == []
        assert not allowed.get("replied_user")
    assert not any(map(pings, stage.sent()))
    channel = stage.adapter.client.get_channel(stage.general.id)
    await channel.send("@everyone", allowed_mentions=discord.AllowedMentions.all())
    assert pings(stage.sent()[-1])


async def test_an_imported_raw_mention_shows_no_number(stage, bot):
    room = await stage.room()
    await room.learn([bot.message("ask <@111> or <@&222> nicely")], archive=True)
    assert await stage.say(stage.ann, "!seed nicely") == ["ask someone or someone nicely"]


async def test_custom_emoji_and_markdown_stay_as_written(learning):
    await learning.say(learning.ann, "**nice** <:Big_Cat:123> and <a:Spin:456>")
    await learning.say(learning.ann, "!seed nice")
    assert learning.sent()[-1].content == "**nice** <:Big_Cat:123> and <a:Spin:456>"


async def test_only_peoples_own_words_are_learned(learning):
    stage = learning
    elsewhere = await stage.bob.send(stage.guild.create_text_channel("secrets"), "a forwarded secret")
    await stage.ann.forward(elsewhere, stage.general)
    await stage.guild.create_webhook(stage.general).send("!stats and a webhook's words")
    await stage.guild.add_member(stage.env.create_user("robot", bot=True)).send(stage.general, "!stats")
    stage.backend.create_message(
        stage.general.id, stage.ann.id, "a new channel name", message_type=MessageType.CHANNEL_NAME_CHANGE
    )
    await stage.heard()
    await stage.say(stage.ann, "my own words")
    assert await stage.learned() == ["my own words"]
    assert len(stage.sent()) == 1


async def test_it_answers_a_mention_a_reply_and_its_nickname(learning):
    stage, me = learning, learning.backend.bot_user.id
    await stage.say(stage.ann, "we bake rye bread")
    assert await stage.say(stage.bob, f"so <@{me}> likes rye")
    assert await stage.say(stage.bob, "more bread", reply_to=stage.general.last_message)
    async with stage.downtime():
        stage.backend.edit_member(stage.guild.id, me, {"nick": "Parrot"})
    assert await stage.say(stage.bob, "parrot, any rye")
    assert not await stage.say(stage.bob, "not for you", reply_to=stage.last)
    assert await stage.learned() == [
        "any rye",
        "more bread",
        "not for you",
        "so backtalk likes rye",
        "we bake rye bread",
    ]


async def test_a_mention_of_its_own_role_is_a_mention_of_the_bot(learning):
    stage = learning
    guild = stage.adapter.client.get_guild(stage.guild.id)
    role = guild.me.top_role
    role.tags = discord.RoleTags({"bot_id": guild.me.id})  # simcord leaves these out.
    await stage.say(stage.ann, "we bake rye bread")
    assert await stage.say(stage.bob, f"so {role.mention} likes rye")
    assert await stage.learned() == ["so backtalk likes rye", "we bake rye bread"]


async def test_a_channel_that_is_not_learning_leaves_nothing_stored(stage):
    thread = stage.thread(stage.general)
    await stage.say(stage.ann, "first draft", thread)
    await stage.ann.edit(stage.last, "second draft")
    await stage.ann.delete(stage.last)
    stage.backend.delete_channel(thread.id)
    await stage.settle()
    assert await stage.engine.channels() == []


async def test_a_mention_names_a_person_for_a_command(learning):
    stage = learning
    await stage.say(stage.mod, f"!ignore {stage.ann.mention}")
    await stage.say(stage.mod, f"!ignore {stage.bob.id}")
    assert (await stage.room()).ignored == {str(stage.ann.id): "ann", str(stage.bob.id): "bob"}


async def test_edits_and_bulk_deletes_reach_the_chain_after_a_restart(learning):
    stage = learning
    raid = [await stage.ann.send(stage.general, f"buy coins {number}") for number in range(40)]
    await stage.say(stage.bob, "I like cats")
    async with stage.downtime():
        pass
    await stage.bob.edit(stage.last, "I like dogs")
    stage.backend.bulk_delete_messages(stage.general.id, [message.id for message in raid])
    await stage.settle()
    assert await stage.learned() == ["I like dogs"]


async def test_a_public_thread_shares_its_parents_chain_until_it_is_deleted(learning):
    stage = learning
    thread = stage.thread(stage.general)
    await stage.say(stage.ann, "said in the channel")
    await stage.say(stage.ann, "threads are cosy", thread)
    assert await stage.say(stage.ann, "!seed channel", thread) == ["said in the channel"]
    assert stage.sent()[-1].channel_id == thread.id
    assert await stage.learned() == ["said in the channel", "threads are cosy"]
    assert (await stage.room()).channel.name == "general"
    stage.backend.delete_channel(thread.id)
    await stage.settle()
    assert await stage.learned() == ["said in the channel"]


async def test_a_deletion_in_an_archived_thread_is_unlearned(learning):
    stage = learning
    thread = stage.thread(stage.general)
    await stage.say(stage.ann, "soon archived", thread)
    stage.backend.edit_channel(thread.id, {}, thread_metadata={"archived": True})
    assert stage.adapter.client.get_channel(thread.id) is None
    stage.backend.delete_message(thread.id, stage.last.id)
    await stage.settle()
    assert await stage.learned() == []


async def test_a_private_thread_is_a_channel_of_its_own(learning):
    stage = learning
    thread = stage.thread(stage.general, private=True)
    await stage.say(stage.ann, "before consent", thread)
    await stage.say(stage.mod, "!learn on", thread)
    await stage.say(stage.ann, "a private matter", thread)
    assert await stage.learned(thread) == ["a private matter"]
    assert await stage.learned() == []


async def test_direct_messages_are_not_learned_but_privacy_commands_work(learning):
    stage = learning
    await stage.say(stage.ann, "we bake rye bread")
    await stage.ann.send_dm("just between us")
    await stage.settle()
    await stage.ann.send_dm("!forget me")
    await stage.settle()
    refusal, erased = await stage.heard()
    assert "direct messages" in refusal
    assert "Erased 1 message" in erased
    assert [channel.key for channel in await stage.engine.channels()] == [stage.key]


async def test_moderators_are_those_who_manage_messages_here_and_now(stage):
    stage.overwrite(stage.general, stage.ann.id, manage_messages=True)
    assert "Learning is on" in (await stage.say(stage.ann, "!learn on"))[0]
    assert "manages this server" in (await stage.say(stage.ann, "!learn on server"))[0]
    await stage.say(stage.bob, "we bake rye bread")
    await stage.say(stage.mod, "!forget")
    stage.backend.remove_member_role(stage.guild.id, stage.mod.id, stage.moderators.id)
    assert "Only a moderator" in (await stage.say(stage.mod, "!confirm"))[0]
    assert await stage.learned() == ["we bake rye bread"]


async def test_a_missing_permission_harms_no_other_channel(stage):
    muted, blind = stage.guild.create_text_channel("muted"), stage.guild.create_text_channel("blind")
    stage.overwrite(muted, stage.backend.bot_user.id, send_messages=False)
    stage.overwrite(blind, stage.backend.bot_user.id, read_message_history=False)
    assert await stage.say(stage.ann, "!stats", muted) == []
    assert not [request for request in stage.env.http_requests if request.method == "POST"]
    assert await stage.say(stage.ann, "!stats", blind)
    assert await stage.say(stage.ann, "!stats")


async def test_it_answers_a_message_that_has_been_deleted(stage):
    asked = stage.backend.create_message(stage.general.id, stage.ann.id, "!stats")
    stage.backend.delete_message(stage.general.id, asked.id)
    await stage.settle()
    assert len(await stage.heard()) == 1


async def test_a_long_list_is_sent_whole_and_behind_spoilers(stage):
    room = await stage.room()
    words = [f"{'z' * 60}{number}" for number in range(80)]
    for word in words:
        await room.block(word)
    await stage.say(stage.mod, "!block")
    contents = [message.content for message in stage.sent()]
    hidden = " ".join(part for content in contents for part in content.split("||")[1::2])
    assert len(contents) > 2
    assert sorted(hidden.replace(",", "").split()) == sorted(words)


async def test_discords_refusal_is_a_sentence(stage):
    stage.env.inject_error("POST", "/channels/*/messages", status=400, code=200_000, message="rye bread")
    with pytest.raises(BacktalkError, match=r"^Discord refused that \(status 400, code 200000\)\.$"):
        await stage.adapter.send(Reply(channel=Channel(key=stage.key), text="rye bread"))
