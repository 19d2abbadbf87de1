"""What is said while the bot is away."""

from datetime import timedelta

import pytest

from backtalk_adapters.xmpp import stanzas
from tests.adapters.xmpp.stage import start_learning


@pytest.fixture(params=[-3600, 0, 3600], ids=["server behind", "clocks agree", "server ahead"])
def skew(request, monkeypatch):
    stamp = stanzas.delayed_since
    monkeypatch.setattr(stanzas, "delayed_since", lambda *at: stamp(*at) + timedelta(seconds=request.param))


@pytest.mark.usefixtures("skew")
@pytest.mark.parametrize("archive", [True, False])
async def test_missed_talk_is_learned_and_old_commands_do_not_run(empty, learned, archive):
    room = await empty.add_room()
    await empty.people["mod"].configure(room, "enablearchiving", int(archive))
    await start_learning(empty)
    regretted = await empty.post("ann", "soon regretted")
    await empty.stop_bot()
    for text in ("said while away", "backtalk: anyone there", "!stats", "!forget", "!confirm"):
        await empty.post("mod", text)
    await empty.delete("ann", regretted)
    await empty.start_bot()
    assert await empty.heard() == []
    assert await learned(room) == ["anyone there", "said while away"]


async def test_it_reads_past_what_a_room_replays(stage, learned, monkeypatch):
    monkeypatch.setattr("backtalk_adapters.xmpp.history.PAGE_SIZE", 7)
    await stage.stop_bot()
    for number in range(30):
        await stage.post("ann", f"line {number}")
    await stage.start_bot()
    assert len(await learned(stage.room)) == 30
