"""Random learning and unlearning against a real server, checked against a plain model."""

import asyncio
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from random import Random

import pytest

from backtalk.chain import chain as chain_module
from backtalk.chain import indexes, timeline
from backtalk.chain.record import Record, wording_of
from backtalk.chain.writing import Addition
from backtalk.errors import StoreUnavailableError
from backtalk.privacy.selection import Selection
from backtalk.redis.scanning import matching_keys
from backtalk.store import Store
from backtalk.upkeep.verify import verify
from tests.core.teaching import CHANNEL, message, taught

WORDS = (
    ["the"] * 12 + ["cat"] * 6 + ["sat"] * 3 + ["on", "Mat", "é", "猫", "🙂"] + [f"w{n}" for n in range(8)]
)
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def random_message(rng):
    lengths = [rng.choice([1, 2, 3, 5, 8]) for _ in range(rng.choice([1, 1, 2]))]
    text = "\n".join(" ".join(rng.choices(WORDS, k=length)) for length in lengths)
    if rng.random() < 0.01:  # One message that fills several pages.
        text = " ".join(["the"] * rng.randrange(100, 700))
    return message(text, rng.choice(["ann", "bob", "cy"]), time=NOON + timedelta(seconds=rng.randrange(500)))


def sentences(one):
    return [line.lower().split() for line in one.text.split("\n")]


def windows(words, size):
    padded = [None] * (size - 1) + words + [None] * (size - 1)
    return {tuple(padded[at : at + size]) for at in range(len(padded) - size + 1)}


async def assert_matches(room, model):
    """`model` is the messages that should be in the chain, by id, in order of arrival."""
    chain = room.chain
    stored = await chain.find(list(model))
    assert {id: one.record.text for id, one in stored.items()} == {id: one.text for id, one in model.items()}
    spoken = [(stored[id].number, words) for id, one in model.items() for words in sentences(one)]

    words = Counter(word for _, said in spoken for word in said)
    assert await room.counts() == (len(model), len(words), len({one.author.id for one in model.values()}))
    assert await room.top_words(3) == sorted(words.items(), key=lambda top: (-top[1], top[0].encode()))[:3]
    for word in words:
        expected = [number for number, said in spoken for other in said if other == word]
        assert list(await chain.numbers("words", word.encode())) == expected

    pairs = Counter((number, " ".join(pair)) for number, said in spoken for pair in pairwise(said))
    names = await chain.connection.call("HKEYS", chain.keys.pairs)
    in_store = Counter(
        (number, tag, indexes.SHORT.unpack(name)[0])
        for name, bag in zip(names, (await chain.bags("pairs", names))[1], strict=True)
        for number, tag in indexes.TAGGED.iter_unpack(bag.entries)
    )
    assert in_store == {
        (n, *indexes.place(pair.encode(), indexes.PAIR_BAGS)): k for (n, pair), k in pairs.items()
    }

    by_age = [number for _, number in sorted((model[id].time, one.number) for id, one in stored.items())]
    assert await timeline.oldest(chain, 70) == by_age[:70]
    assert await timeline.newest(chain, 70) == by_age[::-1][:70]

    for order in (1, 2) if model else ():
        allowed = set().union(*(windows(said, order + 1) for _, said in spoken))
        for sentence in await replace(room.speaker, order=order).raw(words.most_common()[-1][0], count=10):
            assert windows(sentence.lower().split(), order + 1) <= allowed


async def assert_neighbours_are_over_half_full(room):
    pages = await room.chain.connection.call("HGETALL", room.chain.keys.pages)
    for word, directory in ((field[1:], value) for field, value in pages.items() if field.startswith(b"W")):
        labels = [directory[at : at + indexes.LABEL] for at in range(0, len(directory), indexes.LABEL)]
        sizes = [len(pages[b"w" + label + word]) // indexes.NUMBER.size for label in labels]
        assert all(one + other > indexes.PAGE for one, other in pairwise(sizes))


@pytest.mark.parametrize("seed", range(4))
async def test_the_chain_is_always_that_of_the_messages_it_holds(store, seed):
    rng, model = Random(seed), {}
    room = await taught(store)
    for _ in range(12):
        new = [random_message(rng) for _ in range(rng.choice([1, 30, 300]))]
        await taught(store, *new, *rng.sample(list(model.values()), min(5, len(model))))
        model |= {one.id: one for one in new}
        ids = list(model)
        start = rng.randrange(len(ids))
        doomed = rng.choice([ids[start : start + 200], rng.sample(ids, len(ids) // 3), [ids[start]]])
        await room.delete(doomed)
        model = {id: one for id, one in model.items() if id not in doomed}
        await assert_matches(room, model)
        await assert_neighbours_are_over_half_full(room)

    ids = rng.sample(list(model), len(model))
    while ids:
        await room.delete([ids.pop() for _ in range(min(len(ids), rng.choice([1, 40])))])
    await assert_matches(room, {})
    left = set(await matching_keys(store.connection, f"*{room.id}*"))
    assert left == {room.chain.keys.room, room.chain.keys.erased, room.chain.keys.former}


async def test_pages_stay_half_full_as_they_are_thinned(store):
    messages = [message("again") for _ in range(3_000)]
    room = await taught(store, *messages)
    await room.delete([one.id for place, one in enumerate(messages) if place % 100])
    pages = await store.connection.call("HKEYS", room.chain.keys.pages)
    assert len([page for page in pages if page.startswith(b"w") and page.endswith(b"again")]) == 1


async def test_two_writers_with_overlapping_messages_learn_each_once(store, backtalk_config):
    rng = Random(0)
    messages = [random_message(rng) for _ in range(600)]

    async def write(through, mine):
        room = await through.room(CHANNEL)
        return sum([(await room.learn(mine[at : at + 20], archive=True)).learned for at in range(0, 400, 20)])

    async with await Store.open(backtalk_config) as other:
        learned = await asyncio.gather(write(store, messages[:400]), write(other, messages[::-1][:400]))
    room = await store.room(CHANNEL)
    numbers = await room.chain.find([one.id for one in messages])
    assert sum(learned) == 600
    await assert_matches(
        room, {one.id: one for one in sorted(messages, key=lambda one: numbers[one.id].number)}
    )


async def test_generating_takes_one_round_trip_however_long_the_sentence(store):
    room = await taught(store, " ".join(f"word{n}" for n in range(200)))
    await room.speaker.raw("word100")
    await store.connection.call("CONFIG RESETSTAT")
    [sentence] = await room.speaker.raw("word100")
    assert len(sentence.split()) == 200
    assert (await store.connection.call("INFO", "commandstats"))["cmdstat_evalsha"]["calls"] == 1


async def test_a_long_bag_is_read_in_parts_that_miss_nothing(store, monkeypatch):
    monkeypatch.setattr(chain_module, "PAGES_AT_ONCE", 2)
    rng = Random(0)
    messages = [message(" ".join(["ha"] * rng.choice([1, 1, 5, 400]))) for _ in range(200)]
    room = await taught(store, *messages, "ho", "he")
    await room.delete([one.id for one in messages[::3]])
    assert await room.chain.every_number("words", [b"ha", b"ho", b"none"]) == [n for n in range(201) if n % 3]


async def test_short_messages_push_long_ones_out_a_few_at_a_time(store, monkeypatch):
    room = await taught(store, *["ha " * 1_000 + "ha"] * 100)
    await room.set("keep", "100")
    await room.set_learning(True)
    write, leaving = chain_module.Chain.write, []

    async def counting(chain, new=None, old=(), *marking):
        leaving.append(len(old))
        await write(chain, new, old, *marking)

    monkeypatch.setattr(chain_module.Chain, "write", counting)
    assert (await room.learn([message("hi") for _ in range(50)])).learned == 50
    assert (await room.size(), sum(leaving), max(leaving)) == (100, 50, 1)


class TestLongMessages:
    LONG = " ".join(f"w{n}" for n in range(100))

    @pytest.fixture(autouse=True)
    def _small_steps(self, monkeypatch):
        monkeypatch.setattr(indexes, "BAGS_AT_ONCE", 30)

    @staticmethod
    async def cut_short(room, doomed, monkeypatch):
        """Stop a deletion when it has only its last step left."""
        write = chain_module.Chain._write

        async def failing(chain, request):
            if request["old"] and "stays" not in request["old"]:
                raise StoreUnavailableError("It is away.")
            await write(chain, request)

        with monkeypatch.context() as patch:
            patch.setattr(chain_module.Chain, "_write", failing)
            with pytest.raises(StoreUnavailableError):
                await room.delete([doomed.id])
        assert not await room.chain.numbers("words", b"w99")

    async def test_no_step_changes_many_bags_and_nothing_is_left(self, store, monkeypatch):
        room, write, bags = await taught(store, long := message(self.LONG)), chain_module.Chain._write, []

        async def counting(chain, request):
            entries = request["old"]["entries"].values() if request["old"] else ()
            bags.append(sum(len(names) for names, _ in entries))
            await write(chain, request)

        monkeypatch.setattr(chain_module.Chain, "_write", counting)
        await room.delete([long.id])
        assert 0 < max(bags) <= 30
        left = set(await matching_keys(store.connection, f"*{room.id}*"))
        assert left == {room.chain.keys.room, room.chain.keys.erased, room.chain.keys.former}

    @pytest.mark.parametrize("selection", [Selection(word="w99"), Selection(author="bob")])
    async def test_a_message_that_is_half_out_can_still_be_erased(self, store, monkeypatch, selection):
        room = await taught(store, "w1 w2 stays", long := message(self.LONG, "bob"))
        await self.cut_short(room, long, monkeypatch)
        assert await verify(room) == []
        assert await room.speaker.raw("w1") == ["w1 w2 stays"]
        assert await room.erase(selection) == 1
        assert (await room.size(), await room.chain.leaving(), await verify(room)) == (1, set(), [])

    async def test_the_backlog_does_not_enter_it_again(self, store, monkeypatch):
        room, long = await taught(store), message(self.LONG)
        record = Record.of(long, wording_of(long.text), 0)
        await room.chain.write(Addition([record], room.entry.rules.revision, room.capacity, bulk=True))
        write = chain_module.Chain._write

        async def beside_an_import(chain, request):
            await write(chain, request)
            if request["old"] and "pairs" in request["old"]["entries"]:
                await chain.backlog.catch_up()

        monkeypatch.setattr(chain_module.Chain, "_write", beside_an_import)
        await room.delete([long.id])
        assert await room.counts() == (0, 0, 0)

    async def test_an_edit_does_not_carry_a_word_past_its_erasure(self, store, monkeypatch):
        room = await taught(store, long := message(f"rhubarb's {self.LONG}"))
        await room.set_learning(True)
        every_number = chain_module.Chain.every_number

        async def overtaken(chain, *bags):
            found = await every_number(chain, *bags)
            await room.revise(long.model_copy(update={"text": "rhubarb's back", "edited": store.clock.now()}))
            return found

        monkeypatch.setattr(chain_module.Chain, "every_number", overtaken)
        await store.erasure.unlearn(room.chain, Selection(word="rhubarb"))
        assert await room.size() == 0

    async def test_one_is_learned_in_steps_too(self, store, monkeypatch):
        room, run, bags = await taught(store), store.connection.run, []
        await room.set_learning(True)

        async def counting(script, keys, request, *more):
            if isinstance(request, dict):
                entries = (request.get("new") or request).get("entries", {})
                bags.append(sum(len(names) for names, _ in entries.values()))
            return await run(script, keys, request, *more)

        monkeypatch.setattr(store.connection, "run", counting)
        await room.learn([message("".join(map(chr, range(0x4E00, 0x4E00 + 3_000))))])
        assert 0 < max(bags) <= 30
        assert (await room.counts(), await room.chain.backlog.extent()) == ((1, 3_000, 1), None)
        assert await verify(room) == []
