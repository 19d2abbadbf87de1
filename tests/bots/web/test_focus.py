"""The keyboard's focus, the scroll and stray clicks, in a real Chromium."""

import pytest
from playwright.async_api import expect

from backtalk.events import Channel
from backtalk.privacy.selection import Selection
from tests.bots.web.dashboard import PHONE, rounds, teach

DESKTOP = {"width": 1280, "height": 720}
LONG = " ".join(f"wordy{number}" for number in range(25))


@pytest.mark.parametrize("view", ["", "&view=people&author=ann"])
async def test_a_sentence_keeps_the_focus_when_it_opens_closes_or_goes(store, page, visit, view):
    room = await teach(store, "tea is good")
    await visit(f"channel=discord:1{view}")
    await page.locator(".feed summary").last.press("Enter")
    await expect(page.locator("blockquote")).to_be_visible()
    await expect(page.locator("[open] summary")).to_be_focused()
    await page.keyboard.press("Enter")
    await expect(page.locator("blockquote")).to_have_count(0)
    await expect(page.locator("summary:focus")).to_have_count(1)
    await room.erase(Selection(word="tea"))
    await expect(page.locator(":focus")).to_contain_text("That sentence has gone")


async def test_an_answer_keeps_the_focus_when_it_opens(store, page, visit):
    await teach(store, "tea is good")
    await visit("channel=discord:1&paused=yes")
    await page.get_by_label("Say something").fill("tea?")
    await page.keyboard.press("Enter")
    await page.locator(".answer summary").press("Enter")
    await expect(page.locator("blockquote")).to_be_visible()
    await expect(page.locator(".answer summary")).to_be_focused()


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
async def test_the_feed_shows_new_sentences_after_tabbing_and_the_whole_of_an_opened_one(
    store, page, visit, size
):
    await page.set_viewport_size(size)
    await teach(store, LONG)
    await visit("channel=discord:1")
    feed = page.locator(".feed")
    await expect(feed.locator("li").nth(6)).to_be_attached()
    await page.get_by_role("button", name="Pause").focus()
    while not await page.get_by_label("Say something").evaluate("box => box === document.activeElement"):
        await page.keyboard.press("Tab")
    await rounds(page, "sentence")
    assert await feed.evaluate("feed => feed.scrollTop") == 0

    await feed.locator("summary").last.press("Enter")
    await expect(page.locator(".sources figure").last).to_be_in_viewport(ratio=0.99)


async def test_on_a_phone_what_is_picked_low_on_a_page_opens_from_its_top(store, page, visit):
    await page.set_viewport_size(PHONE)
    for number in range(24):
        await teach(store, LONG, by=f"sam{number:02}")
    await visit("channel=discord:1&view=people")
    await page.locator(".people a").last.click()
    await expect(page.locator(".bars li")).to_have_count(15)
    await expect(page.locator(".person .name")).to_be_in_viewport(ratio=1)
    await page.locator(".bars a").last.click()
    await expect(page.locator(".centre")).to_be_visible()
    await expect(page.get_by_role("heading", name="Chain explorer")).to_be_in_viewport(ratio=1)


async def test_a_double_click_on_next_opens_no_channel(store, page, visit):
    for number in range(60):
        await teach(store, "hello", channel=Channel(key=f"console:room{number:02}"))
    await visit()
    await page.get_by_role("button", name="Next").dblclick(delay=60)
    await expect(page.get_by_text("Page 2 of 3")).to_be_visible()
    await rounds(page, "channels", 1)
    assert "channel=" not in page.url
