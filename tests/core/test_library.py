import subprocess
import sys

import pytest

import backtalk
from backtalk import BacktalkError, MarkovChain, NothingToSayError, open_chain


@pytest.fixture
async def chain(store, backtalk_config):
    async with open_chain("poems", backtalk_config) as chain:
        yield chain


async def test_learn_generate_forget(chain):
    fox = await chain.learn("The quick brown fox", author="ann")
    await chain.learn("slow green turtles", id="2", author="bob")
    assert await chain.generate("BROWN") == "The quick brown fox"
    assert await chain.generate(author="bob") == "slow green turtles"
    assert await chain.answer("any turtles here?") == "slow green turtles"
    await chain.forget(fox)
    with pytest.raises(NothingToSayError, match="brown"):
        await chain.generate("brown")


async def test_an_id_is_learned_once_and_stays_forgotten(chain):
    await chain.learn("first words", id="1")
    await chain.learn("other words", id="1")
    assert await chain.generate() == "first words"
    await chain.forget("1", "never seen")
    await chain.learn("first words", id="1")
    with pytest.raises(NothingToSayError, match="not learned anything"):
        await chain.generate()


async def test_it_sees_what_others_do_to_the_channel(chain, store):
    await chain.learn("before the wipe")
    await (await store.room(chain.room.channel)).wipe()
    await chain.learn("afterwards")
    assert await chain.generate() == "afterwards"


async def test_a_bad_channel_name(backtalk_config):
    with pytest.raises(BacktalkError, match="A channel is a name"):
        async with open_chain("", backtalk_config):
            pass


def test_every_public_name_resolves_and_nothing_else_does():
    assert all(getattr(backtalk, name) for name in dir(backtalk))
    assert {"command", "Context", "open_chain"} <= set(backtalk.__all__)
    assert not hasattr(backtalk, "Dispatcher")


def test_importing_a_part_does_not_load_the_whole():
    code = "from backtalk import errors; import sys; sys.exit('redis' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_bot_without_the_guide_loads_none_of_it():
    code = """
import sys, backtalk, backtalk_bots.cli.chat, backtalk_bots.markov, backtalk_bots.play
backtalk.Store(backtalk.Config.model_construct(), terminal=True)
sys.exit("backtalk.guide" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_what_is_not_learned_has_no_id(chain):
    assert await chain.learn("first words", id="1") == "1"
    assert await chain.learn("other words", id="1") is await chain.learn("!play song") is None
    owls, nothing, turtles = await chain.learn(iter(["owls hunt late", "> quoted", "slow green turtles"]))
    assert nothing is None
    await chain.forget("1", owls, nothing)
    assert [source.id for source in (await chain.generate()).sources] == [turtles]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda chain: chain.learn(None),
        lambda chain: chain.learn(b"bytes"),
        lambda chain: chain.learn(["fine", 7]),
        lambda chain: chain.learn(["one", "two"], id="1"),
        lambda chain: chain.learn("fine", id=1),
        lambda chain: chain.forget(["1"]),
        lambda chain: chain.generate(7),
        lambda chain: chain.answer("hi", order=3),
    ],
)
async def test_a_mistake_is_one_sentence_and_teaches_nothing(chain, mistake):
    with pytest.raises(BacktalkError, match=r"strings|one text|1 or 2"):
        await mistake(chain)
    assert await chain.room.size() == 0


async def test_length_and_order(chain):
    await chain.learn(["we bake bread", "we bake a great many loaves each day", "they sell bread daily"])
    assert await chain.generate("we", length=3) == "we bake bread"
    assert "we bake bread daily" in [await chain.generate("daily", order=1) for _ in range(20)]


async def test_a_lone_surrogate_in_an_id_or_author_gets_a_clear_error(store):
    chain, bad = MarkovChain(await store.room_named("main")), "a\ud800"
    for call in (
        chain.learn("owls hunt late", id=bad),
        chain.learn("owls hunt late", author=bad),
        chain.generate(author=bad),
        chain.forget(bad),
    ):
        with pytest.raises(BacktalkError, match="valid Unicode"):
            await call
