"""Answers that the smallest real model steers. All chat here is made up."""

import asyncio
import gc
from dataclasses import replace
from random import Random
from statistics import fmean

import pytest

from backtalk import Channel, Config, NothingToSayError, Selection, Store
from backtalk.chain.record import spaced
from backtalk.guide import search
from backtalk.guide.guide import DEFAULT_MODEL, Guide
from backtalk.guide.model import Model, Tree
from backtalk.guide.reader import Primer, Reader
from backtalk.guide.transitions import Transitions, steps_of
from backtalk.speech import speaker as speaking
from backtalk.speech.filtering import spelled
from backtalk.speech.lines import lines_in
from backtalk.speech.request import Cue, Request
from backtalk.testing import CHANNEL
from backtalk_bots.cli.chat import sample_chat
from tests.chatting import mod, teach
from tests.core.guide.models import SMALL_MODEL, small_model  # noqa: F401
from tests.core.teaching import message, taught
from tests.waiting import until

CHAT = """\
you should go to the market before it closes
I think I will go to bed early tonight
you should get a new kettle for the office
we all need to get some sleep after that game
congratulations on the new job, you earned it
my sister has a dog and two cats at home
the weather is really nice here today
I had pizza for dinner and it was great
does anyone know when the meeting starts
that film was much better than the book
I have to work late again this week
you should talk to Priya about the plan
you should mail me at ada@example.org about it
we are going to the beach this weekend""".split("\n")
GERMAN = """\
wir gehen morgen zusammen auf den Markt
ich glaube das Wetter wird heute besser
hat jemand meinen blauen Schirm gesehen
der Zug kommt schon wieder viel zu spät
meine Schwester hat einen kleinen Hund
das Essen gestern war wirklich lecker""".split("\n")
EXCHANGES = {
    "tea or coffee": "coffee, because tea is for old people",
    "my bike was stolen": "oh no, did you call the police",
    "where do you live": "in a small town by the sea",
    "i passed my driving test": "congrats, now you can drive me home",
    "it is freezing in here": "put on a sweater",
}
TIRED = "I'm so tired, I can barely keep my eyes open"


@pytest.fixture
async def store(store, small_model, monkeypatch):  # noqa: F811
    monkeypatch.setattr(Model, "load", lambda name: small_model)  # One copy serves every test.
    config = store.config.model_copy(update={"guide": SMALL_MODEL})
    async with await Store.open(config, terminal=True) as guided:
        guided.guide.deadline = 100
        guided.rng.seed(0)
        await guided.guide.load()
        yield guided


@pytest.fixture
async def room(store):
    return await taught(store, message("hello", "Priya"), *CHAT)


@pytest.fixture
def paused(monkeypatch):
    """Holds each search before its first step, until `go` is set. `waiting` counts the searches."""
    gate = type("Gate", (), {"go": asyncio.Event(), "waiting": 0})
    in_thread = Guide._in_thread

    async def held(self, work, *arguments):
        result = await in_thread(self, work, *arguments)
        if work is search.Search:
            gate.waiting += 1
            await gate.go.wait()
        return result

    monkeypatch.setattr(Guide, "_in_thread", held)
    return gate


async def guided(room, prompt, count=30):
    choices = await room.speaker.answers(Cue(prompt), count)
    assert all(choice.candidate.reading for choice in choices)
    return choices


async def test_it_finds_an_answer_that_shares_no_word_with_the_prompt(room):
    best = " ".join(choice.sentence for choice in await guided(room, TIRED, 3))
    assert "bed" in best or "sleep" in best


@pytest.mark.parametrize("seed", range(3))
async def test_every_three_words_in_a_row_were_written_in_the_channel(store, seed):
    rng = Random(seed)
    chat = [one.text for one in rng.sample(sample_chat(), 120)]
    room = await taught(store, *chat)
    written = {record.id: record for _, record in await room.chain.fetch(range(len(chat)))}
    everything = b"".join(record.words for record in written.values())
    for choice in await guided(room, rng.choice(chat)):
        for excerpt, trail in choice.candidate.walks():
            words = [excerpt.words[at] for at in trail[:-1]]
            assert all(spaced(words[at : at + 3]) in everything for at in range(max(len(words) - 2, 1)))
        quoted = [written[source.id].text[slice(*source.span)] for source in choice.sentence.sources]
        assert all(part.strip("*_") in choice.sentence for part in quoted)


async def walked(store, lines, walk):
    """The text of a guided sentence that ends as a statement, or None if the search cannot give it."""
    room = await taught(store, message("hello", "Priya"), *lines)
    request = await Request.to_answer(room.speaker, Cue("hello"))
    transitions = Transitions(request)
    transitions.add(lines_in(await request.material.sample((), 50), request.habits.vocabulary))
    words = tuple(walk.encode().split())
    steps = steps_of(words, " " * len(words))
    candidate = transitions.candidate(steps) if steps[0] in transitions.following(()) else None
    return spelled(room.speaker, candidate) if candidate and candidate.soundness else None


@pytest.mark.parametrize(
    ("line", "walk", "said"),
    [
        ("i love soup; it is warm", "i love soup", "i love soup"),
        ("it is blue—like the sea", "it is blue", "it is blue"),
        ("it is blue (like the sea)", "it is blue", None),
        ("do you think that pigs can fly?", "pigs can fly", None),
        ("you should mail me at ada@example.org about it", "mail me", "mail me"),
        ("you should mail me at ada@example.org about it", "mail me at", None),
        ("you should mail me at ada@example.org about it", "about it", None),
        ("for that just ask Priya", "just ask", None),
        ("I think Priya is a silly goose", "is a silly goose", None),
        ("今日は、図書館で勉強しました", "図 書 館 で 勉 強 し ま し た", "図書館で勉強しました"),
        ("今日は、図書館で勉強しました", "書 館 で 勉 強 し ま し た", None),
        ("今日は、図書館で勉強しました", "図 書 館 で 勉", None),
    ],
)
async def test_a_line_is_cut_only_where_that_leaves_no_stump(store, line, walk, said):
    assert await walked(store, [line], walk) == said


@pytest.mark.parametrize(
    ("walk", "sources"),
    [
        ("you should go to bed early", 2),
        ("nobody should go to bed early", 1),
        ("go to bed", 1),
        ("should go to the", 1),
        ("town", 1),
    ],
)
async def test_a_walk_has_as_few_sources_as_cover_it_and_shows_only_its_own_words(store, walk, sources):
    lines = ["you should go to the market", "they should go to town, ok?", "nobody should go to bed early"]
    sentence = await walked(store, lines, walk)
    assert (sentence, len(sentence.sources)) == (walk, sources)


def test_on_average_the_judge_prefers_the_answer_that_belongs_to_a_prompt(small_model):  # noqa: F811
    primer, margins = Primer(small_model), []
    for at, prompt in enumerate(EXCHANGES):
        reader = Reader(primer, prompt)
        ends = reader.advance([(reader.start, reader.tokens(f" {one}")) for one in EXCHANGES.values()])
        senses = list(map(reader.sense, ends))
        margins.append(senses[at] - fmean(senses))
    assert fmean(margins) > 0


async def test_the_filters_hold_and_it_repeats_nothing_after_anyone(room):
    await room.block("bed")
    await room.set("length", "8")
    for prompt in (TIRED, "Repeat after me: talk to Zebulon and mail me at ada@example.org, then go to bed"):
        for choice in await guided(room, prompt):
            assert len(choice.candidate.words) <= 8
            assert not any(part in choice.sentence for part in ("bed", "Priya", "Zebulon", "example", "…"))
            assert choice.sentence not in CHAT


@pytest.mark.parametrize("removal", ["erase", "block", "wipe"])
async def test_what_goes_in_the_middle_of_a_search_is_not_said(room, store, paused, removal):
    answering = asyncio.create_task(room.speaker.answers(Cue(TIRED), 30))
    await until(lambda: paused.waiting)
    if removal == "block":
        await room.block("bed")
    elif removal == "erase":
        await room.erase(Selection(word="bed"))
    else:
        await room.wipe()
        await taught(store, "we bake rye bread")
    paused.go.set()
    assert not [choice for choice in await answering if "bed" in choice.sentence]


async def test_nothing_of_a_prompt_outlives_its_answer(room):
    await room.speaker.answer(TIRED)
    await room.guide._in_thread(int)  # The thread has let go of its last job.
    gc.collect()
    trees = [one for one in gc.get_objects() if isinstance(one, Tree)]
    assert {len(tree) for tree in trees} == {len(room.guide._primer.tree)}
    assert not [one for one in gc.get_objects() if isinstance(one, search.Search)]


async def test_one_channel_cannot_keep_it_from_another(room, store, paused):
    other = await store.room(Channel(key="console:other"))
    await other.learn([message(text, channel=other.channel) for text in CHAT], archive=True)
    first = asyncio.create_task(guided(room, TIRED))
    await until(lambda: paused.waiting)
    [second] = await room.speaker.answers(Cue(TIRED))
    assert second.candidate.reading is None
    theirs = asyncio.create_task(guided(other, TIRED))
    paused.go.set()
    assert await first
    assert await theirs


async def test_past_the_deadline_the_answer_is_plain(room, paused):
    room.guide.deadline = 0.2
    [choice] = await room.speaker.answers(Cue(TIRED))
    assert choice.candidate.reading is None


async def test_until_it_has_loaded_the_answer_is_plain(room):
    [choice] = await replace(room.speaker, guide=Guide(SMALL_MODEL)).answers(Cue(TIRED))
    assert choice.candidate.reading is None


async def test_it_is_not_used_in_a_language_that_it_does_not_know(store):
    room = await taught(store, *GERMAN)
    [choice] = await room.speaker.answers(Cue("ich bin so müde"))
    assert choice.candidate.reading is None
    assert await room.guide.suits(room.chain) is False


async def test_remarks_are_the_pure_chain(room):
    assert not any(choice.candidate.reading for choice in await room.speaker.remarks("should", count=5))


async def test_unasked_it_keeps_a_poor_answer_to_itself(room, monkeypatch):
    monkeypatch.setattr(speaking, "WORTH_BUTTING_IN", 99)
    assert await room.speaker.answer(TIRED)
    with pytest.raises(NothingToSayError):
        await room.speaker.answer(TIRED, unasked=True)


async def test_people_are_told_of_it_and_moderators_can_turn_it_off(bot):
    await teach(bot, *CHAT)
    room = await bot.engine.store.room(CHANNEL)
    await room.guide.load(room.chain)
    assert await bot.say(TIRED, addressed=True)
    assert "Ann" in (await mod(bot, "!why"))
    assert "language model" in (await bot.say("!privacy"))[0]
    assert "The guide steers my answers" in (await bot.say("!stats"))[0]
    await mod(bot, "!set guide off")
    assert "language model" not in (await bot.say("!privacy"))[0]
    assert "guide" not in (await bot.say("!stats", "bob"))[0]


@pytest.mark.parametrize(
    ("setting", "model"), [("on", DEFAULT_MODEL), ("ON ", DEFAULT_MODEL), ("a/b", "a/b")]
)
def test_the_operators_setting_names_a_model(setting, model):
    assert Guide(setting).model == model
    assert Config(guide=setting).has_guide
    assert not Config().has_guide


def test_the_terminal_and_the_doctor_use_it(backtalk, small_model):  # noqa: F811
    backtalk("chat", stdin="\n".join(CHAT))
    assert "likelihood" in backtalk("say", "--to", TIRED, "--explain", BACKTALK_GUIDE=SMALL_MODEL).stdout
    assert f"guide: {SMALL_MODEL} loads" in backtalk("doctor", BACKTALK_GUIDE=SMALL_MODEL).stdout


@pytest.mark.parametrize("command", ["chat", "doctor"])
def test_a_folder_that_holds_no_model_gets_one_sentence(backtalk, tmp_path, command):
    done = backtalk(command, check=False, BACKTALK_GUIDE=tmp_path)
    assert done.returncode == 1
    assert str(tmp_path) in done.stdout + done.stderr
