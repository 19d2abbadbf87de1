"""Answering. All chat here is made up."""

from dataclasses import replace
from itertools import cycle
from random import Random

import pytest

from backtalk import User
from backtalk.speech.memory import Memory
from tests.chatting import ago
from tests.core.teaching import message, taught
from tests.core.test_speech import CHAT

PEOPLE = ["ann", "bob", "cyd", "dee", "eli"]
BEAGLE = ["my aunt keeps a beagle in the garden at night", "the old baker talks to a beagle near the harbour"]


def exchanges(*pairs):
    """Each pair is said by two people in turn, with other talk between the pairs."""
    people, other = cycle(PEOPLE), cycle(CHAT)
    return [
        message(text, next(people)) for pair in pairs for text in (*pair, *(next(other) for _ in range(5)))
    ]


@pytest.fixture
async def room(store):
    pairs = [("thanks", "no problem"), ("how are you?", "doing fine"), ("I'm new here", "welcome aboard")]
    room = await taught(store, *exchanges(*Random(0).sample(pairs * 30, 90)))
    store.rng.seed(0)
    return room


@pytest.mark.parametrize(
    ("prompt", "response"),
    [("Thanks!", "no problem"), ("how are you", "doing fine"), ("i'm new here", "welcome aboard")],
)
async def test_small_talk_gets_what_people_say_next(room, prompt, response):
    sentence = await room.speaker.answer(prompt)
    assert sentence == response
    [source] = sentence.sources
    assert (await room.chain.find([source.id]))[source.id].record.text == response


@pytest.mark.parametrize(("authors", "is_said"), [(["bob", "cyd"], False), (["bob", "cyd", "dee"], True)])
async def test_a_phrase_is_said_whole_only_if_three_people_have_said_it(store, authors, is_said):
    chat = []
    for author in authors * 30:
        chat += [message("thanks", "ann"), message("any time", author), *CHAT[:8]]
    speaker = (await taught(store, *chat)).speaker
    assert (await speaker.answer("thanks") == "any time") == is_said


async def test_a_subject_that_people_send_by_itself_is_no_small_talk(room, store):
    await taught(store, *["beagle"] * 4, *BEAGLE)
    assert "beagle" in await room.speaker.answer("beagle")


async def test_a_young_channel_greets_back_in_other_words(store):
    room = await taught(store, *exchanges(("hi", "hello there"), ("hi", "hey")))
    assert await room.speaker.answer("hi") in {"hello there", "hey"}


@pytest.mark.parametrize("question", ["do you like beer?", "do you like beer"])
async def test_a_question_is_never_handed_back_and_ten_answers_differ(room, store, question):
    await taught(store, "well, do you like cake?", "our new neighbour keeps a beer on the roof in winter")
    answers = []
    for _ in range(10):
        answers.append(await room.speaker.answer(question))
        await taught(store, question)
    assert len(set(answers)) == 10
    assert not [answer for answer in answers if "you like" in answer]


@pytest.mark.parametrize(
    "addressed",
    ["@Zed {}", "@Zed, {}", "zed: {}", "Mary Lou: {}", "Mary Lou {}", "bob, {}", "{}, bob", "{}, @Zed!"],
)
async def test_an_address_is_left_out_and_the_sentence_kept(store, addressed):
    mary = message("hello", author=User(id="42", name="Mary Lou"))
    lines = map(addressed.format, ["we like green tea", "they like green hats"])
    speaker = (await taught(store, mary, message("hello", "bob"), *lines)).speaker
    said = {await speaker.answer("anything green?"), await speaker.say("green")}
    assert said == {"we like green hats", "they like green tea"}


async def test_nobody_is_named_but_the_asker(store):
    lines = ["we like green cake with bob", "they like green top with @Zed", "oh well, you like green socks"]
    speaker = (await taught(store, message("hello", "bob"), *lines, *CHAT)).speaker
    strangers = [await speaker.answer("green cake, green top") for _ in range(5)]
    assert not [answer for answer in strangers if "bob" in answer or "Zed" in answer]
    assert "bob" in await speaker.answer("green cake", asker="Bob")


async def test_a_name_that_is_part_of_its_sentence_is_not_cut_off(store):
    speaker = (await taught(store, message("hello", "bob"), "bob is asleep", *["what it is"] * 20)).speaker
    assert await replace(speaker, length=3).say("asleep") == "bob is asleep"


@pytest.mark.parametrize(
    ("prompt", "around"),
    [
        ("thoughts?", {"context": ["I got a beagle", "a beagle, really", "the beagle ate my sock"]}),
        ("is this true?", {"replied_to": "every beagle can sing", "context": ["nice violin"]}),
    ],
)
async def test_a_thin_prompt_takes_its_topic_from_around_it(room, store, prompt, around):
    await taught(
        store,
        *BEAGLE,
        "a tired pilot keeps a diary of thoughts",
        "that tall poet is looking for a true friend",
    )
    assert "beagle" in await room.speaker.answer(prompt, **around)
    assert "beagle" not in await room.speaker.answer(prompt)


async def test_a_prompt_with_a_topic_keeps_it(room, store):
    await taught(store, *BEAGLE, "a tired pilot keeps a trombone in the garden at night")
    for _ in range(10):
        speaker = replace(room.speaker, said=Memory())
        assert "trombone" in await speaker.answer("do you play the trombone?", context=["the beagle"] * 3)


async def test_a_phrase_that_needs_an_occasion_is_not_said_without_one(room):
    answers = {await room.speaker.answer(f"the quasar number {n} has collapsed") for n in range(20)}
    assert answers.isdisjoint({"thanks", "no problem", "welcome aboard", "doing fine"})


async def test_a_reaction_that_suits_anything_is_not_said_again_soon(store):
    chat = exchanges(*[("oh", "oh I like that one"), ("I like that one", "I think so")] * 20)
    speaker = (await taught(store, *chat)).speaker
    answers = [await speaker.answer(f"quasar{n} collapsed yesterday at noon") for n in range(12)]
    assert [at for at, answer in enumerate(answers) if answer == "oh"] == [0, 4, 8]


async def test_history_that_was_learned_newest_first_is_read_forwards(store):
    pairs = [("thanks", "no problem"), ("I'm new here", "welcome aboard")]
    chat = exchanges(*Random(0).sample(pairs * 30, 60))
    timed = [one.model_copy(update={"time": ago(minutes=len(chat) - at)}) for at, one in enumerate(chat)]
    assert await (await taught(store, *reversed(timed))).speaker.answer("thanks") == "no problem"


class TestStockPhrases:
    """With nothing better to say, it takes a phrase that suits the occasion, however common others are."""

    @pytest.fixture
    async def speaker(self, store):
        pairs = [("is it raining?", "yes"), ("thanks for that", "thanks", "no problem"), ("thanks",)]
        pairs += [("ok", "ok I will see to that"), *[("I see", "I think so too")] * 2]
        chat = exchanges(*Random(0).sample(pairs * 20, 120))
        for at in range(0, len(chat), 15):
            chat.insert(at, message("hello", f"visitor{at}"))
        store.rng.seed(0)
        return (await taught(store, *chat)).speaker

    async def test_an_unknown_remark(self, speaker):
        assert await speaker.answer("zzyzx quux") == "ok"

    async def test_a_question_that_takes_a_yes_or_a_no(self, speaker):
        assert await speaker.answer("is zzyzx quux?") == "yes"

    async def test_a_greeting_is_for_a_greeting_alone(self, speaker):
        assert await speaker.answer("hello zzyzx") == "hello"
        assert "hello" not in [await speaker.answer(f"zzyzx {n}") for n in range(10)]
