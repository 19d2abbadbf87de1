"""Answering. All chat here is made up."""

from dataclasses import replace
from itertools import cycle
from random import Random

import pytest

from backtalk import Selection, User
from backtalk.speech import habits
from backtalk.speech.candidate import Candidate
from backtalk.speech.filtering import is_copy, spelled
from backtalk.speech.habits import Habits
from backtalk.speech.lines import lines_in
from backtalk.speech.memory import Memory
from backtalk.speech.request import Cue, Request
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
    assert sentence.startswith(response)
    source = sentence.sources[0]
    assert (await room.chain.find([source.id]))[source.id].record.text == response


@pytest.mark.parametrize(
    ("response", "authors", "minutes", "is_said"),
    [
        ("oh it was no trouble really", ["bob"], 70, True),
        ("oh it was no trouble really", ["bob"], 50, False),
        ("oh it was no trouble at all", ["bob", "cyd"], 70, False),
        ("oh it was no trouble at all", ["bob", "cyd", "dee"], 1, True),
    ],
)
async def test_a_long_or_recent_phrase_is_said_whole_only_if_three_people_have_said_it(
    store, response, authors, minutes, is_said
):
    room = await taught(store, *CHAT, *[message(response, one, time=ago(minutes=minutes)) for one in authors])
    request = await Request.to_answer(room.speaker, Cue("what trouble"))
    [line, *_] = request.related
    assert await is_copy(request, Candidate.of_line(line)) != is_said


async def test_a_subject_that_people_send_by_itself_is_no_small_talk(room, store):
    await taught(store, *["beagle"] * 4, *BEAGLE)
    assert "beagle" in await room.speaker.answer("beagle")


async def test_a_young_channel_greets_back_in_other_words(store):
    room = await taught(store, *exchanges(("hi", "hello there"), ("hi", "hey")))
    best = [choice.sentence for choice in await room.speaker.answers(Cue("hi"), 5)]
    assert any(sentence.startswith(("hello there", "hey")) for sentence in best)
    assert "hi" not in best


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
    said = {await speaker.say("green"), await speaker.say("green")}
    assert said == {"we like green hats", "they like green tea"}


async def test_nobody_is_named_but_the_asker(store):
    lines = ["we like green cake with bob", "they like green top with @Zed", "oh well, you like green socks"]
    speaker = (await taught(store, message("hello", "bob"), *lines, *CHAT)).speaker
    strangers = [await speaker.answer("green cake, green top") for _ in range(5)]
    assert not [answer for answer in strangers if "bob" in answer or "Zed" in answer]
    assert "bob" in await replace(speaker, said=Memory()).answer("cake", asker="Bob")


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


async def test_an_unknown_remark_gets_a_sentence_and_seldom_filler(store):
    chat = exchanges(*[("I like that one", "ok"), ("I think so", "lol")] * 20)
    speaker = (await taught(store, *chat)).speaker
    answers = [await speaker.answer(f"quasar{n} collapsed yesterday") for n in range(20)]
    assert len(set(answers)) == 20
    assert sum(len(answer.split()) <= 2 for answer in answers) <= 3


async def test_a_word_of_the_prompt_is_found_in_another_form(store):
    plurals = [f"{thing}s" for thing in ("violin", "ladder", "kettle", "comet", "tractor")]
    speaker = (await taught(store, *CHAT, *plurals, *BEAGLE)).speaker
    assert "beagle" in await speaker.answer("beagles!")


async def two_sentences(store, *messages):
    """Two messages as one answer, which is how the guide joins sentences."""
    room = await taught(store, *messages)
    stored = await room.chain.find([one.id for one in messages])
    lines = lines_in([stored[one.id].record for one in messages], (await Habits.of(room.chain)).vocabulary)
    first, second = map(Candidate.of_line, lines)
    return spelled(room.speaker, first.followed_by(second))


async def test_the_two_sentences_of_an_answer_each_have_their_source(store):
    first, second = message("my beagle sings"), message("Trombones are loud!")
    answer = await two_sentences(store, first, second)
    assert answer == "my beagle sings. Trombones are loud!"
    assert [source.id for source in answer.sources] == [first.id, second.id]


@pytest.mark.parametrize("name", ["zed", "Mary Lou"])
async def test_being_forgotten_does_not_make_a_name_sayable(store, name):
    theirs = [message(f"hello {n}", author=User(id="42", name=name)) for n in range(10)]
    others = [f"{name} {line}" for line in CHAT[:4]] + [f"{line} with {name} again" for line in CHAT[4:8]]
    room = await taught(store, *theirs, *others, *CHAT[8:], *[f"filler{n}" for n in range(100)])
    await room.erase(Selection(author="42"))
    said = [await room.speaker.say() for _ in range(80)]
    assert not [sentence for sentence in said if name in sentence]


@pytest.mark.parametrize(
    ("first", "joined"),
    [("beagle soup", ". "), ("beagle soup!", " "), ("beagle :D", " "), ("beagle 好きー", "。")],
)
async def test_a_first_sentence_is_closed_as_its_script_would_be(store, first, joined):
    answer = await two_sentences(store, message(first), message("loud trombones"))
    assert answer == f"{first}{joined}loud trombones"


@pytest.mark.parametrize(
    ("name", "text"), [("Zoë", "zoë is right about the trip"), ("田中", "田中さん、おはようございます")]
)
async def test_a_name_leaves_no_stump_in_a_young_channel(store, name, text):
    theirs = message(text[-4:], author=User(id="42", name=name))
    assert await (await taught(store, theirs, text)).speaker.say(name) == text


async def test_habits_are_dropped_after_a_while(room):
    await room.speaker.say()
    assert room.chain.keys.room in habits.KEPT
    habits.KEPT.expire(habits.KEPT.timer() + habits.KEPT_SECONDS)
    assert room.chain.keys.room not in habits.KEPT


async def test_history_that_was_learned_newest_first_is_read_forwards(store):
    pairs = [("thanks", "no problem"), ("I'm new here", "welcome aboard")]
    chat = exchanges(*Random(0).sample(pairs * 30, 60))
    timed = [one.model_copy(update={"time": ago(minutes=len(chat) - at)}) for at, one in enumerate(chat)]
    speaker = (await taught(store, *reversed(timed))).speaker
    assert (await speaker.answer("thanks")).startswith("no problem")
