"""Where a sentence came from, when it leaves the page, and the box that answers."""

import logging
from datetime import UTC, datetime

import pytest
from playwright.async_api import expect

from backtalk.events import Channel, Message, User
from backtalk.rules import sharing
from backtalk.testing import CHANNEL
from backtalk.text.wordlist import MASK, WordList
from backtalk_bots.web.masking import Masking
from tests.bots.web.dashboard import GENERAL, plant, rounds, teach

ORIGINAL = Message(channel=GENERAL, id="first", text="my secret plan", time=datetime(2024, 6, 21, tzinfo=UTC))
REDACTED = ORIGINAL.model_copy(update={"text": "my xxxxxx plan"})


async def paused_on(page, text):
    await expect(page.locator(".feed")).to_contain_text(text)
    await page.get_by_role("button", name="Pause").click()


async def reviewed(ask, sentence, **parameters):
    [messages] = await ask("review", body={"sentences": [sentence | {"picked": True}]}, **parameters)
    return messages


async def roll_off(bot, _):
    await (await bot.engine.store.room(CHANNEL)).set("keep", "100")
    await bot.deliver(*[bot.message(f"filler {number}", by="bob") for number in range(120)])


async def expire(bot, _):
    await (await bot.engine.store.room(CHANNEL)).set("expire", "1d")
    await bot.advance("2d")


@pytest.mark.parametrize(
    "remove",
    [
        lambda bot, message: bot.delete(message),
        lambda bot, message: bot.change(message, "nothing to see"),
        lambda bot, _: bot.say("!forget me"),
        roll_off,
        expire,
    ],
    ids=["deleted", "edited", "forgotten", "rolled off", "expired"],
)
async def test_text_that_leaves_the_store_leaves_a_paused_page(bot, page, visit, remove):
    await bot.say("!learn on", by="mod")
    await bot.say("my secret plan")
    await visit(f"channel={CHANNEL.key}")
    await paused_on(page, "secret")
    await page.get_by_label("Say something").fill("what plan?")
    await page.keyboard.press("Enter")
    await page.locator(".answer summary").click()
    await expect(page.locator(".answer blockquote")).to_have_text("my secret plan")

    await remove(bot, bot.posted[-1])
    await expect(page.get_by_text("That sentence has gone")).to_be_visible()
    await expect(page.locator("main")).not_to_contain_text("secret")


async def test_a_redacted_copy_does_not_stand_in_for_an_erased_message(store, page, visit):
    room = await store.room(GENERAL)
    await room.learn([ORIGINAL], archive=True)
    await visit("channel=discord:1")
    await page.locator(".feed summary").last.click()
    await expect(page.locator("blockquote")).to_have_text("my secret plan")

    await page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    await room.wipe()
    await room.learn([REDACTED], archive=True)
    assert await room.size() == 1
    await page.evaluate("delete document.hidden")
    await expect(page.get_by_text("That sentence has gone")).to_be_visible()
    await expect(page.locator("main")).not_to_contain_text("secret")


async def test_nor_does_one_that_is_imported_after_the_message_rolled_off(store, ask):
    room = await store.room(GENERAL)
    await room.learn([ORIGINAL], archive=True)
    sentence = await ask("sentence")
    await teach(store, *["filler"] * 120)
    await room.set("keep", "100")
    await room.set("keep", "1000")
    report = await room.learn([REDACTED], archive=True)
    assert (report.learned, await reviewed(ask, sentence)) == (1, None)


async def test_a_picked_sentence_stays_through_other_erasures_and_follows_renames(bot, page, visit):
    await bot.say("!learn on", by="mod")
    await bot.say("tea is good")
    await bot.say("doomed", by="bob")
    await visit(f"channel={CHANNEL.key}&seed=tea")
    await page.locator(".feed summary").last.click()
    await expect(page.locator("figcaption")).to_have_text("Ann ann")

    await bot.delete(bot.posted[-1])
    renamed = CHANNEL.model_copy(update={"name": "lounge"})
    await bot.say("hello", channel=renamed, author=User(id="ann", name="Anna"))
    await expect(page.locator("figcaption")).to_have_text("Anna ann")
    await expect(page).to_have_title("lounge · Live · Backtalk")
    await bot.say("!set mimic self", by="mod", channel=renamed)
    await expect(page.locator("figcaption")).to_have_count(0)
    await expect(page.locator("blockquote")).to_have_text("tea is good")


async def test_picking_a_sentence_pauses_the_feed_and_marks_each_messages_part(store, page, visit):
    texts = ["😀 my cat sleeps on the warm sofa", "his <b>dog</b> sleeps on the cold floor"]
    await teach(store, *texts)
    await visit("channel=discord:1")
    await page.locator(".feed summary", has_text="cat sleeps on the cold").first.press("Enter")
    await expect(page.get_by_role("button", name="Resume")).to_be_visible()
    await expect(page.locator("blockquote")).to_have_text(texts)
    parts = await page.locator("blockquote mark").all_text_contents()
    assert " ".join(parts) == "😀 my cat sleeps on the cold floor"
    await page.get_by_role("button", name="Resume").click()
    await expect(page.locator("blockquote")).to_have_count(0)


async def test_what_the_operator_says_is_answered_and_kept_nowhere(store, page, visit, caplog):
    caplog.set_level(logging.DEBUG, "aiohttp")
    room = await teach(store, "tea is good", "zebras run fast", "zebras eat grass")
    await room.set_learning(True)
    await room.set("talk", "off")
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    await visit("channel=discord:1")
    await page.get_by_label("Say something").fill("confidential: zebras")
    await page.keyboard.press("Enter")
    await expect(page.locator(".answer summary")).to_contain_text("zebras")
    await rounds(page, "review")
    assert "confidential" not in str([urls, page.url, caplog.text])
    assert await room.size() == 3


async def test_a_channel_that_talks_from_another_follows_the_rules_of_both(store, ask):
    here, there = (Channel(key=key, server="home") for key in (GENERAL.key, "discord:2"))
    source = await teach(store, "tea is good\ndarn it", channel=there)
    room = await store.room(here)
    await sharing.talk_from(store.directory, room.entry, [source.entry])
    assert (await ask("channel"))["sources"][0]["key"] == there.key
    sentence = await ask("sentence", seed="tea")
    await source.block("darn")
    await source.set("mimic", "off")
    assert await reviewed(ask, sentence) == [
        {"pieces": [["tea is good", True], ["\n", False], [MASK, False], [" it", False]], "author": None}
    ]
    await sharing.talk_from(store.directory, room.entry, [])
    assert await reviewed(ask, sentence) is None


async def test_each_sentence_of_several_sources_stays_for_as_long_as_its_own_does(store, ask):
    room = await store.room(Channel(key=GENERAL.key))
    sources = [
        await teach(store, text, channel=Channel(key=f"discord:{text[0]}"))
        for text in ("tea is good", "owls hunt")
    ]
    await sharing.talk_from(store.directory, room.entry, [source.entry for source in sources])
    assert [one["key"] for one in (await ask("channel"))["sources"]] == ["discord:t", "discord:o"]
    tea, owls = [await ask("sentence", seed=seed) for seed in ("tea", "owls")]
    await sources[0].wipe()
    assert await reviewed(ask, tea) is None
    assert [one["pieces"] for one in await reviewed(ask, owls)] == [[["owls hunt", True]]]


async def test_a_source_message_shows_nothing_that_the_bot_would_withhold(store, ask):
    await plant(store, "tea is good\nmail ann@example.org or ring +44 20 7946 0958")
    [message] = await reviewed(ask, await ask("sentence", seed="tea"))
    assert "".join(text for text, _ in message["pieces"]) == f"tea is good\nmail {MASK} or ring {MASK}"


async def test_a_sentence_with_a_link_goes_when_links_are_turned_off(store, ask):
    room = await teach(store, "hello")
    await room.set("links", "on")
    await teach(store, "see https://example.org/tea")
    sentence = await ask("sentence", seed="see")
    assert await reviewed(ask, sentence)
    await room.set("links", "off")
    assert await reviewed(ask, sentence) is None


@pytest.mark.parametrize(
    ("rest", "shown"),
    [
        ("DARN, darn's darned", "#, # darned"),
        ("a d**a**rn thing", "a # thing"),
        ("oh, dear me, oh well", "#, oh well"),
        ("また今日は", "また#は"),
        ("heckling $$$ ok", "# # ok"),
    ],
)
def test_each_blocked_word_is_masked_however_it_is_written(rest, shown):
    masking = Masking(WordList(["darn", "oh dear", "dear me", "今日", "heck*", "$$$"]), links=False)
    pieces = masking.pieces(f"tea {rest}", [(0, 3)])
    assert "".join(text for text, _ in pieces) == f"tea {shown}".replace("#", MASK)


@pytest.mark.parametrize("rest", ["darn it " * 400, "example.**org**/page"])
def test_only_the_used_part_shows_where_masking_word_by_word_will_not_do(rest):
    assert Masking(WordList(["darn"]), links=False).pieces(f"tea {rest}", [(0, 3)]) == [
        ("tea", True),
        (MASK, False),
    ]
