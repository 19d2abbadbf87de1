"""The page, in a real Chromium."""

import re
import shutil

import pytest
from playwright.async_api import async_playwright, expect

from backtalk.events import Channel
from backtalk_bots.web.server import serving
from tests.bots.web.dashboard import ACCESS, GENERAL, TOKEN, dashboard, teach
from tests.servers import free_port

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
MARKUP = "<img src=x onerror=alert(1)> <b>bold</b>"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="The page's tests need Chromium on PATH.")
expect.set_options(timeout=30_000)


@pytest.fixture
async def page():
    """A tab that fails its test if a script throws or breaks the content security policy."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM)
        page = await browser.new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield page
        await browser.close()
        assert not faults


@pytest.fixture
async def visit(page, store, backtalk_config):
    async with dashboard(backtalk_config) as address:
        yield lambda place="", token=f"&token={TOKEN}": page.goto(f"{address}/#{place}{token}")


async def test_nothing_shows_without_the_token_and_the_token_stays_out_of_urls(store, page, visit):
    await teach(store, "private words")
    requests = []
    page.on("request", lambda request: requests.append(request))
    await visit(token="")
    await expect(page.get_by_role("heading")).to_have_text("This talk is private")
    await page.keyboard.type("wrong tokén\n")
    await expect(page.get_by_text("That token is wrong")).to_be_visible()
    assert "general" not in await page.content()

    await page.keyboard.type(f"{TOKEN}\n")
    await expect(page.get_by_role("link", name="general")).to_contain_text("1 message2 words1 author")
    await visit("channel=discord:1")
    await expect(page.get_by_role("heading", level=1)).to_have_text("general")
    assert TOKEN not in page.url
    await page.reload()
    await expect(page.get_by_role("heading", level=1)).to_have_text("general")
    for request in requests:
        assert request.url.startswith("http://127.0.0.1:")
        assert TOKEN not in request.url
        assert not request.headers.get("referer")


async def test_markup_stays_text_in_every_view_and_nothing_overflows_a_phone(store, page, visit):
    await page.set_viewport_size({"width": 320, "height": 640})
    long = "w" * 80
    await teach(
        store, f"{MARKUP} <:x:1> {long}", name=MARKUP, channel=Channel(key=GENERAL.key, name=MARKUP + long)
    )
    for place, selector, text in [
        ("", ".channels .name", MARKUP),
        ("channel=discord:1", ".feed li", MARKUP),
        ("channel=discord:1&seed=bold", ".feed li", MARKUP),
        ("channel=discord:1&view=people", ".people .name", MARKUP),
        ("channel=discord:1&view=people&author=ann", ".person .name", MARKUP),
        (f"channel=discord:1&view=explorer&word={long}", ".before .node", "<:x:1>"),
    ]:
        await visit(place)
        await expect(page.locator(selector).first).to_contain_text(text)
        assert await page.locator("main img, main b:text('bold')").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") <= 320, place


async def test_a_long_list_of_channels_is_paged_and_searched(store, page, visit):
    for number in range(27):
        await teach(store, "hello", channel=Channel(key=f"console:room{number:02}"))
    await visit()
    await page.get_by_role("button", name="Next").click()
    await expect(page.locator(".name")).to_have_text(["room25", "room26"])
    await page.get_by_label("Find a channel").fill("M07")
    await expect(page.locator(".name")).to_have_text(["room07"])


async def test_the_chart_moves_as_it_learns_and_a_block_clears_the_page(store, page, visit):
    await visit()
    await expect(page.get_by_text("No channels yet")).to_be_visible()
    room = await store.room(GENERAL)
    await room.set_learning(True)
    await page.get_by_role("link", name="general").click()
    await expect(page.get_by_text("No words yet")).to_be_visible()

    await teach(store, "tea tea cake")
    await expect(page.locator(".bars li")).to_have_text(["tea2", "cake1"])
    await page.get_by_role("link", name="cake").focus()
    await teach(store, "cake", "cake")
    await expect(page.locator(".bars li")).to_have_text(["cake3", "tea2"])
    await expect(page.get_by_role("link", name="cake")).to_be_focused()

    await expect(page.locator(".feed")).to_contain_text("cake")
    await page.get_by_role("button", name="Pause").click()
    await room.block("cake")
    await expect(page.locator("main")).not_to_contain_text("cake")


async def test_the_feed_can_be_seeded_and_paused(store, page, visit):
    await teach(store, "tea is good", "zebras run fast")
    await visit("channel=discord:1")
    seed, feed = page.get_by_label("Seed words"), page.locator(".feed li")
    await seed.fill("unicorn")
    await seed.press("Enter")
    await expect(page.get_by_text("I don't know the word “unicorn” here.")).to_be_visible()
    await seed.fill("Zebras")
    await seed.press("Enter")
    await expect(feed.nth(1).locator("mark")).to_have_text("zebras")

    await page.get_by_role("button", name="Pause").click()
    paused_at = await feed.count()
    for _ in range(3):  # The chart goes on asking, which shows that the feed has missed its turns.
        await page.wait_for_event("response", lambda response: "/api/words" in response.url)
    assert await feed.count() == paused_at
    await page.get_by_role("button", name="Resume").click()
    await expect(feed.nth(paused_at)).to_have_text("zebras run fast")


async def test_a_person_is_picked_or_typed_until_moderators_say_no(store, page, visit):
    await teach(store, "tea is good")
    room = await teach(store, "coffee", by="bob")
    await visit("channel=discord:1&view=people")
    await page.get_by_role("link", name="Ann 1 message").click()
    await expect(page.locator(".feed li").first).to_have_text("tea is good")
    await page.get_by_role("link", name="Someone else").click()
    await page.get_by_label("Type a name").fill("BOB")
    await page.keyboard.press("Enter")
    await expect(page.locator(".bars li")).to_have_text(["coffee1"])

    await room.set("mimic", "off")
    await expect(page.get_by_text("set mimic to off").first).to_be_visible()
    await expect(page.locator("main")).not_to_contain_text(re.compile("coffee|Bob"))


async def test_the_explorer_is_walked_by_keyboard(store, page, visit):
    await teach(store, "I am fat", "I am fat", "I am hungry")
    await visit("channel=discord:1&view=explorer&word=i")
    await expect(page.locator(".before li")).to_have_text(["start100% ×3"])
    await page.get_by_role("link", name="am", exact=True).press("Enter")
    await expect(page.locator(".after li")).to_have_text(["fat67% ×2", "hungry33% ×1"])
    await expect(page.locator(".centre")).to_be_focused()
    for key in ("Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.locator(".after li")).to_have_text(["end100% ×1"])
    await page.go_back()
    await expect(page.locator(".centre bdi")).to_have_text("am")

    await teach(store, *["am"] * 3_000)
    await page.reload()
    await expect(page.get_by_text(re.compile("Sampled: .* of its 3,003 uses"))).to_be_visible()


async def test_it_says_when_the_server_is_gone_and_carries_on_when_it_is_back(store, page):
    await teach(store, "tea")
    async with serving(store, ACCESS, port := free_port()):
        await page.goto(f"http://127.0.0.1:{port}/#token={TOKEN}&channel=discord:1")
        await expect(page.locator("#link")).to_have_text("Live")
    await expect(page.get_by_role("alert")).to_have_text(
        "The dashboard's server is not answering. Trying again…"
    )
    await teach(store, "tea")
    async with serving(store, ACCESS, port):
        await expect(page.locator(".bars li")).to_have_text(["tea2"])
        await expect(page.locator("#outage")).to_be_empty()
