"""Nothing is lost, and nothing stale is answered, when the bot or the way to its homeserver is down."""

import asyncio
from contextlib import suppress

import pytest
from aiohttp import web

from backtalk import Channel, Deleted, Message, Reply
from tests.waiting import until


class Relay:
    """A way to the homeserver that can be cut, or that can stall the requests that hold some text."""

    def __init__(self, port):
        self.target = port
        self.is_cut = False
        self.refused = 0
        self.stalled = None
        self.resumed = asyncio.Event()
        self._writers = []

    async def serve(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target)
        self._writers += [writer, far_writer]
        if self.is_cut:
            self.refused += 1
            self.cut()
        await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65_536):
                if self.stalled and self.stalled in data:
                    await self.resumed.wait()
                writer.write(data)
        writer.close()

    def cut(self):
        self.is_cut = True
        for writer in self._writers:
            writer.close()


@pytest.fixture
async def relay(synapse):
    relay = Relay(synapse.port)
    async with await asyncio.start_server(relay.serve, "127.0.0.1") as server:
        relay.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield relay
        relay.cut()


@pytest.fixture
async def relayed(relay, chat, monkeypatch):
    await chat.stop()
    monkeypatch.setenv("BACKTALK_MATRIX_HOMESERVER", relay.url)
    await chat.start()
    return chat


async def test_a_gap_is_filled_with_its_edits_and_redactions_but_not_its_commands(chat, synapse):
    edited, deleted = await chat.post("ann", "I like cats"), await chat.post("ann", "oops")
    await chat.stop()
    synapse.ann.edit(chat.room, edited, "I like dogs")
    synapse.ann.redact(chat.room, deleted)
    synapse.ann.say(chat.room, "early in the gap")
    for number in range(100):
        synapse.ann.send(chat.room, {"number": number}, "org.example.filler")
    for text in ("!forget", "!confirm", "backtalk come back"):
        synapse.mod.say(chat.room, text)
    await chat.start()
    await chat.settle()
    assert await chat.learned() == ["I like dogs", "come back", "early in the gap"]
    assert await chat.heard() == []
    assert {event.author.name for event in chat.engine.seen if type(event) is Message} == {"ann", "mod"}


async def test_it_waits_out_an_outage_and_answers_nothing_stale(relayed, relay, synapse, monkeypatch):
    chat, adapter = relayed, relayed.engine.adapter
    relay.cut()
    await until(lambda: not adapter.connected)
    monkeypatch.setattr("backtalk_adapters.matrix.rooms.STALE_SECONDS", 0)
    synapse.ann.say(chat.room, "!stats")
    synapse.ann.say(chat.room, "said in the outage")
    sending = asyncio.create_task(adapter.send(Reply(channel=Channel(key=chat.key), text="held up")))
    await until(lambda: relay.refused >= 4)
    relay.is_cut = False
    await sending
    await chat.settle()
    assert adapter.connected
    assert await chat.learned() == ["said in the outage"]
    assert await chat.heard() == ["held up"]


async def test_a_slow_room_holds_up_no_other_and_loses_nothing_to_a_restart(relayed, relay, synapse):
    chat, slow = relayed, relayed.room
    message = await chat.post("ann", "I like cats")
    relay.stalled = b"/event/"
    synapse.ann.edit(slow, message, "I like dogs")
    await chat.enter()
    assert "0 messages" in await chat.ask("mod", "!stats")
    assert await chat.learned(slow) == ["I like cats"]

    await chat.stop()
    relay.resumed.set()
    await chat.start()
    chat.room = slow
    await chat.settle()
    assert await chat.learned() == ["I like dogs"]


async def test_a_backfill_lets_it_answer_and_goes_on_after_a_restart(relayed, relay):
    chat = relayed
    await chat.enter()
    await chat.post("mod", "from before learning")
    await chat.ask("mod", "!learn on")
    relay.stalled = b"/messages?"
    assert "under way" in await chat.ask("mod", "!backfill")
    assert "0 messages" in await chat.ask("mod", "!stats")

    await chat.stop()
    relay.resumed.set()
    await chat.start()
    [report] = await until(chat.heard)
    assert "finished" in report
    assert await chat.learned() == ["from before learning"]


async def test_shed_messages_are_read_again(chat, synapse, monkeypatch, caplog):
    monkeypatch.setattr("backtalk.engine.lanes.CAPACITY", 12)
    texts = [f"message number {number:02}" for number in range(12)]
    for text in texts:  # This blocks the bot, so they reach it in a burst.
        synapse.ann.say(chat.room, text)

    async def has_all():
        return await chat.learned() == texts

    await until(has_all)
    assert "shed" in caplog.text


async def test_a_failed_event_stops_nothing_and_comes_again_at_the_next_start(chat, synapse, monkeypatch):
    regretted = await chat.post("ann", "said and regretted")
    submit = chat.engine.submit

    def fail_deletions(event):
        if type(event) is not Deleted:
            return submit(event)
        outcome = asyncio.Future()
        asyncio.get_running_loop().call_soon(outcome.set_result, False)
        return outcome

    monkeypatch.setattr(chat.engine, "submit", fail_deletions)
    await chat.delete("ann", regretted)
    await chat.post("ann", "said later")
    assert "2 messages" in await chat.ask("ann", "!stats")
    await chat.stop()
    await chat.start()
    await chat.settle()
    assert await chat.learned() == ["said later"]
    assert await chat.heard() == []


async def test_missed_requests_are_handed_over_in_order_even_from_a_new_direct_chat(stage, synapse):
    await stage.enter(synapse.ann)
    await stage.stop()
    direct = synapse.ann.create_room(invite=[stage.account.id], is_direct=True, preset="trusted_private_chat")
    requests = ["!optout", "!forget me", "!optin"]
    last = [[synapse.ann.say(room, text) for text in requests][-1] for room in (stage.room, direct)]
    await stage.start()
    for room, message in zip((stage.room, direct), last, strict=True):
        await stage.handled(message)
        messages = [one for one in stage.engine.seen if type(one) is Message and one.channel.id == room]
        assert [(one.text, one.replayed) for one in messages] == [(text, True) for text in requests]


async def test_an_edit_that_the_homeserver_fails_on_comes_again_at_the_next_start(proxy, chat, monkeypatch):
    monkeypatch.setattr("backtalk_adapters.matrix.homeserver.TRIES_AFTER_FAULTS", 1)
    message = await chat.post("ann", "I like cats")
    proxy.answers["/event/"] = lambda _: web.Response(status=500)
    await chat.edit("ann", message, "I like dogs")
    assert await chat.learned() == ["I like cats"]
    await chat.stop()
    proxy.answers.clear()
    await chat.start()
    await chat.settle()
    assert await chat.learned() == ["I like dogs"]


async def test_a_missed_request_to_be_forgotten_is_obeyed_and_answered_once(chat, synapse):
    await chat.post("ann", "I like cats")
    await chat.stop()
    direct = synapse.ann.create_room(invite=[chat.account.id], is_direct=True, preset="trusted_private_chat")
    request = synapse.ann.say(direct, "!forget me")
    await chat.start()
    await chat.handled(request)
    assert await chat.learned() == []
    await chat.stop()
    await chat.start()
    await chat.settle()
    assert len(synapse.ann.events_from(direct, chat.account)) == 1


async def test_a_homeserver_that_has_lost_the_bots_place_is_read_from_now(proxy, chat, caplog):
    def refuse_once(request):
        proxy.answers = {}
        return web.json_response({"errcode": "M_UNKNOWN"}, status=400)

    await chat.post("ann", "I like cats")
    await chat.stop()
    proxy.answers = {"/sync": refuse_once}
    await chat.start()
    await chat.post("ann", "I like dogs")
    assert "it starts from now" in caplog.text
    assert sorted(await chat.learned()) == ["I like cats", "I like dogs"]
