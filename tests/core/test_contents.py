"""A chain's words and authors. All chat here is made up."""

from collections import Counter
from random import Random

import pytest

from backtalk import User
from backtalk.chain import contents, searching
from backtalk.chain.indexes import PAGE, numbers_in
from backtalk.text.wordlist import WordList
from tests.core.teaching import message, taught

SUBJECTS = ["sourdough", "telescope", "bicycle", "aquarium", "trombone"]


@pytest.mark.parametrize("each", [10, 200])
async def test_typical_words_are_the_subjects(store, each):
    rng = Random(0)
    glue = ["I", "want", "to", "see", "a", "it", "is", "you", "and", "really"]
    chat = [f"{' '.join(rng.sample(glue, 5))} the {subject}" for subject in SUBJECTS for _ in range(each)]
    chain = (await taught(store, *chat)).chain
    assert dict(await contents.typical_words(chain, 5, WordList())) == dict.fromkeys(SUBJECTS, each)
    assert "bicycle" not in dict(await contents.typical_words(chain, 5, WordList(["bicycle"])))


async def test_blocked_words_that_never_occur_leave_the_top_words_alone(store, monkeypatch):
    monkeypatch.setattr(contents, "YOUNG_VOCABULARY", 20)
    chain = (await taught(store, *[f"the cat and the w{number}" for number in range(2_000)])).chain
    blocked = WordList(f"never{number}" for number in range(700))
    assert await contents.top_words(chain, 3, blocked) == [("the", 4_000), ("and", 2_000), ("cat", 2_000)]


async def test_an_exact_name_is_found_among_many_that_hold_it(store, monkeypatch):
    monkeypatch.setattr(searching, "MOST_FOUND", 5)
    crowd = [message("hello", author=User(id=str(number), name=f"Zoë{number}")) for number in range(3_000)]
    chain = (await taught(store, *crowd, message("hello", author=User(id="z", name="ZOË Bell")))).chain
    found = await contents.authors_like(chain, "@zoë:")
    assert (found[0].id, len(found)) == ("z", 6)


async def test_an_authors_messages_are_read_up_to_a_size(store):
    chain = (await taught(store, *["ha " * 1_300] * 100, "the latest")).chain
    theirs = await contents.by_author(chain, "ann")
    assert theirs.records[-1].text == "the latest"
    assert len(theirs.text) < 1.1 * contents.EXCERPT_BYTES


async def test_a_sample_of_a_bag_reaches_its_oldest_pages_as_often_as_its_newest(store):
    chain = (await taught(store, *["hello"] * (7 * PAGE + 1))).chain
    rng, seen = Random(0), Counter()
    for _ in range(200):
        _, [bag] = await chain.bags("words", [b"hello"], pages=4, rng=rng)
        numbers = numbers_in(bag.entries)
        assert len(set(numbers)) in (4 * PAGE + 1, 5 * PAGE)  # The tail is drawn as a page is.
        seen.update(numbers)
    assert len(seen) == 7 * PAGE + 1
    assert max(seen.values()) < 1.5 * min(seen.values())
