"""`!backfill` through Discord's history."""

import asyncio

import pytest
from simcord.enums import MessageType

from backtalk_adapters.discord import failures, history


async def finished(stage):
    await asyncio.gather(*stage.engine.runtime.background)
    return next(message.content for message in stage.sent() if message.content.startswith("Backfill"))


@pytest.fixture
def second_page(monkeypatch):
    """Holds up a backfill after its first page: `reached` is set then, and `allowed` lets it go on."""
    reached, allowed, read = asyncio.Event(), asyncio.Event(), history._page

    async def held(channel, before):
        if before:
            reached.set()
            await allowed.wait()
        return await read(channel, before)

    monkeypatch.setattr(history, "_page", held)
    return reached, allowed


@pytest.mark.parametrize("total", [199, 200, 201])
async def test_it_reads_to_the_first_message_wherever_the_last_page_ends(stage, total):
    stage.backend.create_message(stage.general.id, stage.ann.id, "pin", message_type=MessageType.PINS_ADD)
    stage.fill(stage.general, total - 5)  # With the pin, two commands and their two answers.
    await stage.say(stage.mod, "!learn on")
    await stage.say(stage.mod, "!backfill")
    report = await finished(stage)
    assert f"finished: read {total} messages, learned {total - 5}" in report
    assert "system message" in report
    assert len(await stage.learned()) == total - 5


async def test_progress_is_public_and_outlasts_the_interaction(stage, second_page):
    reached, allowed = second_page
    stage.fill(stage.general, 150)
    await stage.say(stage.mod, "!learn on")
    started = await stage.slash(stage.mod, "backfill start")
    await reached.wait()
    assert await stage.say(stage.ann, "!say")
    stage.pass_time(20 * 60)
    allowed.set()
    assert "learned 150" in await finished(stage)
    assert not started.ephemeral


async def test_it_resumes_after_a_restart(stage, second_page):
    reached, allowed = second_page
    stage.fill(stage.general, 250)
    stage.pass_time(1)
    await stage.say(stage.mod, "!learn on")
    await stage.say(stage.mod, "!backfill")
    await reached.wait()
    async with stage.downtime():
        allowed.set()
    assert "finished: read 254 messages, learned 250" in await finished(stage)


async def test_it_waits_out_a_short_outage(stage, monkeypatch):
    monkeypatch.setattr(failures, "PAUSES", (0, 0))
    stage.fill(stage.general, 3)
    await stage.say(stage.mod, "!learn on")
    stage.env.inject_error("GET", "/channels/*/messages", status=503, times=2)
    await stage.say(stage.mod, "!backfill")
    assert "learned 3" in await finished(stage)


async def test_it_names_the_permission_that_it_lacks(learning):
    learning.overwrite(learning.general, learning.backend.bot_user.id, read_message_history=False)
    await learning.say(learning.mod, "!backfill")
    assert "Read Message History" in await finished(learning)


async def test_a_voice_channels_history_needs_connect(stage):
    voice = stage.guild.create_voice_channel("lounge")
    stage.overwrite(voice, stage.backend.bot_user.id, connect=False)
    await stage.say(stage.mod, "!learn on", voice)
    await stage.say(stage.mod, "!backfill", voice)
    assert "the Connect permission" in await finished(stage)
