"""The chain draws each word in proportion to how often it was seen."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from backtalk.chain import indexes
from tests.core.teaching import taught

DRAWS = 3_000


@pytest.fixture(params=[None, "ann"], ids=["in Redis", "in an excerpt"])
def author(request):
    return request.param


@pytest.fixture
def shares(author):
    async def draw(room, seed="", order=2):
        sentences = await replace(room.speaker, order=order).raw(seed, author, DRAWS)
        return {sentence: count / DRAWS for sentence, count in Counter(sentences).items()}

    return draw


def about(expected):
    return pytest.approx(expected, abs=0.03)


async def test_a_seed_grows_both_ways(store, shares):
    room = await taught(store, "The quick brown fox", "The quick brown cow")
    assert await shares(room, "brown") == about({"The quick brown fox": 1 / 2, "The quick brown cow": 1 / 2})
    assert await shares(room, "cow") == {"The quick brown cow": 1}


@pytest.mark.parametrize("copies", [1, 400], ids=["short bags", "paged bags"])
async def test_repeats_weigh_more(store, shares, copies):
    room = await taught(store, *["I am fat", "I am fat", "I am hungry"] * copies)
    assert await shares(room) == about({"I am fat": 2 / 3, "I am hungry": 1 / 3})


async def test_order_two(store, shares):
    room = await taught(store, "foo bar baz", "foo baz bar", "foo foo bar")
    sixths = dict.fromkeys(["foo bar", "foo bar baz", "foo foo bar", "foo foo bar baz"], 1 / 6)
    assert await shares(room) == about({"foo baz bar": 1 / 3, **sixths})


async def test_order_one(store, shares):
    room = await taught(store, "foo bar baz", "foo baz bar", "foo foo bar")
    seen = await shares(room, order=1)
    assert all(sentence.startswith("foo") for sentence in seen)
    assert seen["foo bar"] == about(1 / 3)
    assert "foo foo baz bar" in seen


async def test_predecessors_are_weighed_too(store, shares):
    room = await taught(store, *["we like green tea"] * 3, "they like green hats")
    assert await shares(room, "hats") == about({"we like green hats": 3 / 4, "they like green hats": 1 / 4})


async def test_a_sentence_is_drawn_as_often_whatever_its_length(store, shares):
    long = "one two three four five six seven eight nine"
    assert await shares(await taught(store, "zero", long)) == about({"zero": 1 / 2, long: 1 / 2})


async def test_each_occurrence_of_a_phrase_counts(store, shares):
    room = await taught(store, "red hot pie\nred hot jam", "red hot tea")
    expected = dict.fromkeys(["red hot pie", "red hot jam", "red hot tea"], 1 / 3)
    assert await shares(room, "red hot") == about(expected)


async def test_a_walk_through_huge_messages_soon_keeps_to_one(store, author):
    rng = Random(0)
    room = await taught(store, *[" ".join(rng.choices(["ha", "ho"], k=600)) for _ in range(50)])
    sentences = await room.speaker.raw("", author, count=5)
    assert max(len(sentence.split()) for sentence in sentences) > 100
    assert max(len(sentence.sources) for sentence in sentences) < 35


async def test_each_line_is_a_sentence(store, shares):
    room = await taught(store, "one two\nthree four\nfive", "six")
    assert await shares(room) == about(dict.fromkeys(["one two", "three four", "five", "six"], 1 / 4))


async def test_pairs_with_one_hash_stay_apart(store):
    seen = {}
    for number in range(10**6):
        word = f"w{number * 7919:x}"
        if (twin := seen.setdefault(indexes.place(f"{word} and".encode(), indexes.PAIR_BAGS), word)) != word:
            break
    room = await taught(store, f"a {word} and one", *[f"b {twin} and two"] * 300)
    assert word != twin
    assert set(await room.speaker.raw(word, count=50)) == {f"a {word} and one"}


async def test_a_rare_pair_is_walked_though_it_shares_its_bag_with_a_very_common_one(store):
    bag = indexes.place(b"of the", indexes.PAIR_BAGS)[1]
    words = (f"w{number:x}" for number in range(10**7))
    word = next(one for one in words if indexes.place(f"{one} and".encode(), indexes.PAIR_BAGS)[1] == bag)
    room = await taught(store, f"a {word} and one", *["of the " * 10] * 1_000)
    assert set(await room.speaker.raw(word, count=20)) == {f"a {word} and one"}


async def test_a_seeded_run_repeats(store):
    room = await taught(store, "foo bar baz", "foo baz bar", "foo foo bar")
    runs = []
    for seed in (1, 1, 2):
        store.rng.seed(seed)
        runs.append(await room.speaker.raw(count=40))
    assert runs[0] == runs[1] != runs[2]
