"""What the feed and the box that answers say about seeds, refusals and waiting."""

import asyncio

import pytest
from playwright.async_api import expect

from backtalk.events import Channel
from backtalk.privacy.selection import Selection
from backtalk.rules import sharing
from tests.bots.web.dashboard import GENERAL, rounds, teach


async def try_saying(page, text):
    await page.get_by_label("Say something").fill(text)
    await page.keyboard.press("Enter")


async def test_a_seed_that_was_replaced_is_named_and_its_stand_in_is_marked(store, page, visit):
    await teach(store, "the house is warm", "tea is good")
    await visit("channel=discord:1&seed=horse")
    await expect(page.get_by_text("“horse” was not found")).to_be_visible()
    await expect(page.locator(".feed mark").first).to_have_text("house")
    await page.get_by_label("Seed words").fill("House")
    await page.keyboard.press("Enter")
    await expect(page.locator(".feed li").nth(1)).to_be_attached()
    await expect(page.get_by_text("was not found")).to_have_count(0)


@pytest.mark.parametrize(
    ("text", "seed", "marked", "is_replaced"),
    [
        ("Well, tea is good", "WELL TEA!", ["Well, tea"], False),
        ("また今日は雨", "今日", ["今日"], False),
        ("nice <:BigCat:123>", ":bigcat:", ["<:BigCat:123>"], False),
        ("the house is warm", "warm horse", ["house", "warm"], True),
        ("the house is warm", "warm unicorn", ["warm"], True),
    ],
)
async def test_a_sentence_is_marked_where_it_holds_the_seed(store, ask, text, seed, marked, is_replaced):
    await teach(store, text)
    sentence = await ask("sentence", seed=seed)
    assert "".join(piece for piece, _ in sentence["pieces"]) == text
    assert [piece for piece, is_marked in sentence["pieces"] if is_marked] == marked
    assert bool(sentence["note"]) == is_replaced


async def test_a_refusal_shows_while_the_feed_still_holds_sentences(store, page, visit):
    room = await teach(store, "tea is really very good")
    await visit("channel=discord:1&seed=tea is really very good")
    await expect(page.locator(".feed li").first).to_be_visible()
    await room.set("length", "4")
    await expect(page.get_by_text("That seed is longer")).to_be_in_viewport()
    await expect(page.locator(".feed li").first).to_be_visible()


async def test_a_refused_prompt_is_answered_once_it_can_be_and_an_erased_answer_says_so(store, page, visit):
    room = await store.room(GENERAL)
    await room.set_learning(True)
    await visit("channel=discord:1&paused=yes")
    await try_saying(page, "tea?")
    await expect(page.get_by_text("I have not learned anything")).to_be_visible()
    await teach(store, "tea is good")
    await expect(page.get_by_text("I have not learned anything")).to_have_count(0)
    await expect(page.locator(".answer summary")).to_have_text("tea is good")
    await room.erase(Selection(word="good"))
    await expect(page.locator(".answer")).to_contain_text("That sentence has gone")


async def test_slow_answers_are_waited_for_in_sight_and_come_in_order(store, page, visit):
    await teach(store, "tea is good", "zebras run fast")
    held = asyncio.Queue()
    await page.route("**/api/answer?*", held.put)
    await visit("channel=discord:1&paused=yes")
    await try_saying(page, "any tea?")
    await try_saying(page, "any zebras?")
    talk = page.locator(".answer li")
    await expect(talk).to_have_text(["any tea?Thinking…", "any zebras?Thinking…"])
    await rounds(page, "words")
    assert held.qsize() == 1
    await (await held.get()).continue_()
    await expect(talk).to_have_text(["any tea?tea is good", "any zebras?Thinking…"])
    await (await held.get()).abort()  # An answer that is lost on the way is asked for again.
    await (await held.get()).continue_()
    await expect(talk).to_have_text(["any tea?tea is good", "any zebras?zebras run fast"])

    for number in range(4):  # Old exchanges make room, but none that is still waiting.
        await try_saying(page, f"tea {number}")
    await expect(talk).to_have_text([f"tea {number}Thinking…" for number in range(4)])


async def test_a_channel_that_talks_from_another_names_it_where_the_seed_is_not_found(
    store, page, visit, ask
):
    here, there = (
        GENERAL.model_copy(update={"server": "a"}),
        Channel(key="discord:2", name="lounge", server="a"),
    )
    room = await teach(store, "zebras and a horse", channel=here)
    await sharing.talk_from(
        store.directory, room.entry, [(await teach(store, "my house", channel=there)).entry]
    )
    await visit("channel=discord:1&seed=zebras")
    await expect(page.locator(".bars")).to_contain_text("zebras")
    await expect(page.get_by_text("I don't know the word")).to_contain_text("from lounge")
    assert "from lounge" in (await ask("sentence", seed="horse"))["note"]
