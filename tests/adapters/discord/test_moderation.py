"""The moderators' commands, through Discord's own controls."""

import pytest


async def confirmed(stage, question):
    result = await stage.mod.click(question.response, label="Confirm")
    await stage.settle()
    return result.response.content


async def from_menu(stage, label, post_id):
    post = next(one for one in stage.general.history() if one.id == int(post_id))
    result = await stage.mod.context_menu(stage.general, label, post)
    await stage.settle()
    return result


@pytest.fixture(params=["typed", "slash"])
async def traced(learning, request):
    """The id of a sentence of the bot's that is not its latest, and the link to its source."""
    stage = learning
    source = await stage.ann.send(stage.general, "we bake rye bread")
    await stage.say(stage.bob, "owls hunt late")
    if request.param == "typed":
        await stage.say(stage.bob, "!seed rye")
    else:
        await stage.slash(stage.bob, "seed", words="rye")
    post = await stage.last_post()
    await stage.say(stage.bob, "!seed owls")
    return post, source.jump_url


async def test_why_shows_the_text_only_in_private(stage, traced):
    post, link = traced
    picked = await from_menu(stage, "Why?", post)
    assert picked.ephemeral
    assert f"{link} “we bake rye bread”" in picked.response.content
    assert "owls hunt late" in (await stage.slash(stage.mod, "why")).response.content
    await stage.heard()
    await stage.post("mod", "!why", reply_to=post)
    [public] = await stage.heard()
    assert link in public
    assert "rye" not in public


async def test_forget_that_erases_the_picked_sentences_source_and_deletes_the_post(stage, traced):
    post, _ = traced
    question = await from_menu(stage, "Forget that", post)
    assert await confirmed(stage, question) == "Erased 1 message, and deleted my post."
    assert (await stage.learned(), await stage.exists(post)) == (["owls hunt late"], False)
    await confirmed(stage, await stage.slash(stage.mod, "forget that", number=1))
    assert await stage.learned() == []


async def test_a_raid_takes_one_command_and_one_click(stage):
    other = await stage.open_channel("other")
    await stage.slash(stage.mod, "learn", state="on", scope="server")
    for channel in (stage, other):
        for person in ("ann", "bob", "mod"):
            await channel.post(person, f"words of {person}")
    question = await stage.slash(stage.mod, "forget user", user=stage.ann, user2=stage.bob, scope="server")
    assert await confirmed(stage, question) == "Erased 4 messages from 2 channels."
    assert await stage.learned() == await other.learned() == ["words of mod"]


async def test_a_setting_can_be_made_for_the_server(stage):
    other = await stage.open_channel("other")
    await stage.slash(stage.mod, "set", name="cooldown", value="5m", scope="server")
    assert "cooldown: 5m (server)" in (await stage.say(stage.ann, "!settings", other.general))[0]


@pytest.mark.parametrize("kind", ["text", "forum"])
async def test_a_source_is_picked_by_mention_even_if_it_shares_its_name(stage, kind):
    source = getattr(stage.guild, f"create_{kind}_channel")("general")
    await stage.say(stage.mod, "!learn on", thread := stage.thread(source))
    await stage.say(stage.ann, "we bake rye bread", thread)
    assert "Several channels" in (await stage.say(stage.mod, "!set source general"))[0]
    await confirmed(stage, await stage.slash(stage.mod, "set", name="source", value=source.mention))
    assert await stage.say(stage.bob, "!seed rye") == ["we bake rye bread"]


async def test_missed_requests_are_obeyed_once_and_answered(learning):
    stage, other = learning, await learning.open_channel("other")
    await stage.post("ann", "we bake rye bread")
    await stage.post("bob", "owls hunt late")
    await stage.heard()
    async with stage.downtime():
        await stage.ann.send(other.general, f"<@{stage.backend.bot_user.id}> forget me")
        await stage.bob.send(other.general, "!optout")
        await stage.bob.send(stage.general, "said while opted out")
    assert await stage.learned() == []
    assert [answer.partition(".")[0] for answer in await other.heard()] == [
        f"I was away when you asked, {name}" for name in ("ann", "bob")
    ]
    await stage.post("ann", "a fresh start")
    async with stage.downtime():
        pass
    assert (await stage.learned(), await other.heard()) == (["a fresh start"], [])
