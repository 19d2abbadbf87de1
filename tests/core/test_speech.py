"""Choosing a reply. All chat here is made up."""

from dataclasses import replace
from itertools import product
from random import Random

import pytest

from backtalk.errors import NothingToSayError
from backtalk.speech.memory import Memory
from backtalk.text.wordlist import WordList
from tests.core.teaching import message, taught

WHO = ["my aunt", "the old baker", "a tired pilot", "our new neighbour", "that tall poet"]
DOES = ["keeps a", "once painted a", "never trusted a", "is looking for a", "talks to a"]
WHAT = ["goose", "violin", "ladder", "kettle", "comet", "tractor"]
WHERE = ["in the garden at night", "on the roof in winter", "near the harbour", "at the back of the shop"]
CHAT = Random(0).sample([" ".join(parts) for parts in product(WHO, DOES, WHAT, WHERE)], 40)


def runs(text, size):
    words = ["<", *text.lower().split(), ">"]
    return {tuple(words[at : at + size]) for at in range(len(words) - size + 1)}


@pytest.fixture
async def speaker(store):
    return (await taught(store, *CHAT)).speaker


async def test_replies_are_walks_of_the_chain_and_neither_copies_nor_repeats(speaker):
    replies = [await speaker.say() for _ in range(10)] + [await speaker.say("goose") for _ in range(5)]
    replies += [await speaker.answer(f"any news of the {thing}?") for thing in WHAT]
    assert len(set(replies)) == len(replies)
    assert not set(replies) & set(CHAT)
    seen = set().union(*(runs(line, 3) for line in CHAT))
    assert not [reply for reply in replies if runs(reply, 3) - seen]


@pytest.mark.parametrize("thing", WHAT)
async def test_an_answer_is_about_the_prompts_telling_word(speaker, thing):
    assert thing in (await speaker.answer(f"Is a {thing.upper()} in the way?")).split()


async def test_an_answer_joins_messages_to_cover_more_of_the_topic(store):
    room = await taught(
        store, *CHAT, "zebras sleep in the long grass", "we hid in the cellar with accordions"
    )
    assert await room.speaker.answer("zebras, accordions?") == "zebras sleep in the cellar with accordions"


async def test_an_answer_does_not_echo_its_prompt(store):
    room = await taught(store, "we like green tea", "they like green hats")
    answers = {await room.speaker.answer("we like green hats") for _ in range(10)}
    assert answers <= {"we like green tea", "they like green hats", "they like green tea"}


async def test_a_prompt_of_unknown_words_still_gets_a_sentence(speaker):
    assert (await speaker.answer("xyzzy")).startswith(tuple(WHO))


async def test_a_young_channel_falls_back_to_order_one_and_then_to_a_repeat(store):
    room = await taught(store, "cats chase red dots")
    assert await room.speaker.say() == await room.speaker.say() == "cats chase red dots"
    await taught(store, "small dogs chase their tails")
    assert await room.speaker.say("cats") == "cats chase their tails"


@pytest.mark.parametrize(
    ("learned", "seed"),
    [
        ("Owls, they say, hunt late!", "owls"),
        ("Owls, they say, hunt late!", "“SAY hunt”?"),
        ("we bake  rye bread", "rye bread"),
        ("we bake rye bread", "ＲＹＥ"),
        ("nice <:BigCat:123> and <a:Spin:456> 👨‍👩‍👧", "<:BigCat:123>"),
        ("今日は猫が好き", "猫"),
        ("今日は猫が好き", "猫が好"),
    ],
)
@pytest.mark.parametrize("author", [None, "ann"])
async def test_a_seed_is_found_and_spelled_as_it_was_written(store, learned, seed, author):
    assert await (await taught(store, learned)).speaker.say(seed, author) == learned


async def test_unspaced_text_changes_message_where_more_than_two_characters_agree(store):
    distractions = ["母が駅前の店で猫缶を買った", "子供も動物園で寝ている"] * 5
    cats = ["今朝は近くの公園で猫を見ました", "昨日も大きな公園で猫と遊んだよ"]
    room = await taught(store, *cats, *distractions)
    said = [await room.speaker.say("公園") for _ in range(2)]
    assert set(said) == {"今朝は近くの公園で猫と遊んだよ", "昨日も大きな公園で猫を見ました"}


async def test_a_word_takes_its_case_from_where_it_stands(store):
    room = await taught(store, "The quick fox", "I saw the quick dog")
    assert set(await room.speaker.raw("fox", count=40)) == {"The quick fox", "I saw the quick fox"}


@pytest.mark.parametrize(
    ("seed", "author", "reason"),
    [
        ("zzz", None, "don't know the word “zzz”"),
        ("zzz qqq", None, "don't know the phrase “zzz qqq”"),
        ("z" * 99, None, "the word that you gave"),
        ("z" * 65_536, None, "too long"),
        ("rye " * 31, None, "longer than my replies"),
        ("rye", "bob", "“rye” from them"),
        ("", "cy", "nothing from that person"),
    ],
)
async def test_each_silence_has_its_reason(store, seed, author, reason):
    room = await taught(store, "we bake rye bread", message("hello", "bob"))
    with pytest.raises(NothingToSayError, match=reason):
        await room.speaker.say(seed, author)


async def test_an_empty_channel_says_what_it_needs(store):
    speaker = (await taught(store, "https://example.org/only-a-link")).speaker
    for attempt in (speaker.say(), speaker.say("a b"), speaker.answer("hello"), speaker.raw()):
        with pytest.raises(NothingToSayError, match="a few messages"):
            await attempt


async def test_the_length_limit_never_cuts_a_sentence(speaker):
    for _ in range(10):
        reply = await replace(speaker, length=9).say()
        assert len(reply.split()) <= 9
        assert reply.endswith(("night", "winter", "harbour", "shop"))
    with pytest.raises(NothingToSayError, match="up to 1 word"):
        await replace(speaker, length=1).say()


@pytest.mark.parametrize("author", [None, "ann"])
async def test_a_walk_serves_where_every_line_is_too_long(store, author):
    lines = [
        "one two red fox a b c d e f g h i j k l",
        "m n o p q r s t u v red fox quux big cat w x y z z z z z",
    ]
    room = await taught(store, *lines, "aa bb cc dd ee ff gg hh ii jj kk ll big cat naps")
    store.rng.seed(0)
    assert await replace(room.speaker, length=8).say("quux", author) == "one two red fox quux big cat naps"


@pytest.mark.parametrize(
    ("learned", "seed"),
    [
        (["ฉันชอบแมวมาก"], "แมว"),
        (["ฉันชอบแมวมาก", "เขาแมนมากกว่าใคร", "ฝนตกลงมาแล้วนะ"], "แม"),
        (["猫がとてもすきです", "犬はとてつもない"], "とて"),
        (["我喜欢小猫", "他的小心不见了"], "小"),
    ],
)
async def test_no_word_is_invented_in_a_script_without_spaces(store, learned, seed):
    speaker = (await taught(store, *learned)).speaker
    assert {await speaker.say(seed) for _ in range(6)} <= set(learned)


async def test_a_large_channel_does_not_repeat_itself(store):
    chat = Random(0).sample([" ".join(parts) for parts in product(WHO, DOES, WHAT, WHERE)], 250)
    speaker = (await taught(store, *chat, *[f"filler{n}" for n in range(200)])).speaker
    assert len({await speaker.say() for _ in range(120)}) >= 110


async def test_a_seed_gives_different_sentences_from_a_fresh_start(speaker):
    assert len({await replace(speaker, said=Memory()).say("goose") for _ in range(12)}) >= 6


async def test_old_messages_are_drawn_as_often_as_the_newest(store):
    room = await taught(store, *[f"line {n}" for n in range(2_000)])
    drawn = [await room.chain.draw([(b"line",)], pages=2, each=5, draws=5, rng=store.rng) for _ in range(200)]
    newest = [record for [some] in drawn for record in some if int(record.words.split()[1]) >= 1_900]
    assert 0 < len(newest) < 130  # They are a twentieth of the messages, so 50 are to be expected.


@pytest.mark.parametrize("wall", ["a" * 3_000, "(" * 3_000, "hello " + "!" * 3_000])
async def test_a_wall_of_characters_is_never_said(store, wall):
    speaker = (await taught(store, wall, "we bake rye bread")).speaker
    assert {await speaker.say() for _ in range(5)} == {"we bake rye bread"}


async def test_marks_are_balanced_or_gone(store):
    speaker = (await taught(store, "(we like green tea)", "**they like green hats**")).speaker
    assert {await speaker.say(), await speaker.say()} == {"we like green hats", "they like green tea"}


async def test_a_blocked_word_is_never_generated(speaker):
    speaker = replace(speaker, blocked=WordList(["goose", "harbour"]))
    said = [await speaker.say() for _ in range(20)] + await speaker.raw(count=50)
    said.append(await speaker.answer("goose harbour"))
    allowed = set(" ".join(CHAT).split()) - {"goose", "harbour"}
    assert all(set(reply.split()) <= allowed for reply in said)


async def test_an_imitation_uses_that_authors_words_alone(store):
    room = await taught(store, *CHAT, message("my aunt keeps bees", "bob"))
    assert {await room.speaker.say(author="bob") for _ in range(5)} == {"my aunt keeps bees"}


async def test_a_seam_between_whole_clauses_is_preferred(store):
    room = await taught(
        store,
        "somebody had better hide the goose today",
        "oh dear me, the goose bit me",
        "the goose is running home",
    )
    assert await room.speaker.say("running") == "oh dear me, the goose is running home"


async def test_a_sentence_knows_its_sources(store):
    first, second = message("bob: We like green tea"), message("Hm.\nThey like green hats!")
    room = await taught(store, first, second)
    sentence = await room.speaker.say("hats")
    assert sentence == "We like green hats!"
    assert [source.id for source in sentence.sources] == [first.id, second.id]
    used = [
        one.text[slice(*source.span)] for one, source in zip((first, second), sentence.sources, strict=True)
    ]
    assert used == ["We like green", "hats"]


@pytest.mark.parametrize(
    ("learned", "seed"),
    [
        ("we drink coffee after pizza", "pizza coffee"),
        ("we drink cold beer", "beers"),
        ("nobody likes javascript", "javascrpit"),
        ("nobody likes javascript", "javascropt"),
        ("small cats sleep", "something about cats"),
        ("that goose's hat fell", "goose"),
        ("je vais à l'école", "école"),
        ("je vais à une école", "ecole"),
        ("un café noir", "cafe"),
        ("İstanbul çok güzel", "istanbul"),
        ("고양이가 잠을 잔다", "고양이"),
        ("مَرْحَبًا يا صديقي", "مرحبا"),
        ("مرحبا يا صديقي", "مَرْحَبًا"),
    ],
)
@pytest.mark.parametrize("author", [None, "ann"])
async def test_a_seed_that_nobody_wrote_finds_what_is_nearest(store, learned, seed, author):
    room = await taught(store, learned, "trains run late", "something smells")
    assert await room.speaker.say(seed, author) == learned


async def test_the_nearest_form_is_never_a_blocked_word(store):
    speaker = replace((await taught(store, "we drink beer")).speaker, blocked=WordList(["beer"]))
    with pytest.raises(NothingToSayError, match="don't know the word “beeer”"):
        await speaker.say("beeer")


async def test_what_is_erased_is_never_said_though_the_habits_remember_it(store):
    gone = message("we like green tea")
    room = await taught(store, *CHAT, gone, "they like green hats")
    assert "tea" in await room.speaker.answer("tea")
    await room.chain.write(old=list((await room.chain.find([gone.id])).values()))
    assert "tea" not in await room.speaker.answer("tea")
