"""The page, in a real Chromium."""

import re
from urllib.parse import quote

import pytest
from playwright.async_api import expect

from backtalk.events import Channel
from backtalk.privacy.selection import Selection
from backtalk_bots.web.access import Access
from backtalk_bots.web.server import serving
from tests.bots.web.dashboard import ACCESS, GENERAL, TOKEN, rounds, teach
from tests.servers import free_port

MARKUP = "<img src=x onerror=alert(1)> <b>bold</b>"
CUT_OFF = """[...document.querySelectorAll(".name, .id, .word, .node, .centre, summary")]
    .filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.textContent)"""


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
    await expect(page.get_by_role("link", name="general")).to_contain_text(
        "1 message2 different words1 author"
    )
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
        store,
        f"{MARKUP} <:x:1> {long}",
        name=MARKUP + long,
        channel=Channel(key=GENERAL.key, name=MARKUP + long),
    )
    for place, selector, text in [
        ("", ".channels .name", MARKUP),
        ("channel=discord:1", ".feed li", MARKUP),
        ("channel=discord:1&seed=bold", ".feed li", MARKUP),
        ("channel=discord:1&view=people", ".people .name", MARKUP),
        ("channel=discord:1&view=people&author=ann", ".person .name", MARKUP),
        (f"channel=discord:1&view=explorer&word={long}", ".before .node", ":x:"),
    ]:
        await visit(place)
        await expect(page.locator(selector).first).to_contain_text(text)
        assert await page.locator("main img, main b:text('bold')").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") <= 320, place
        assert await page.evaluate(CUT_OFF) == [], place


async def test_on_a_phone_the_feed_is_at_hand_and_all_of_it_can_be_read(store, page, visit):
    await page.set_viewport_size({"width": 375, "height": 640})
    await teach(store, " ".join(f"wordy{number}" for number in range(25)))
    await visit("channel=discord:1")
    await expect(page.locator(".feed li").first).to_be_in_viewport()
    await expect(page.locator(".feed li").nth(3)).to_be_attached()
    await page.get_by_role("button", name="Pause").click()
    await page.mouse.wheel(0, (await page.locator(".feed li").last.bounding_box())["y"] - 200)
    await expect(page.locator(".feed li").last).to_be_in_viewport(ratio=0.99)


async def test_a_long_list_of_channels_is_paged_and_searched(store, page, visit):
    for number in range(27):
        await teach(store, "hello", channel=Channel(key=f"console:room{number:02}"))
    await visit()
    await page.get_by_role("button", name="Next").click()
    await expect(page.locator(".name")).to_have_text(["room25", "room26"])
    await page.get_by_label("Find a channel").fill("M07")
    await expect(page.locator(".name")).to_have_text(["room07"])
    await expect(page.get_by_text("1 of 27 channels")).to_be_visible()


async def test_back_returns_to_the_same_place_search_and_focus(store, page, visit):
    async def there_and_back(row, title):
        await row.focus()
        scrolled = await page.evaluate("scrollY")
        assert scrolled > 0
        await row.press("Enter")
        await expect(page.locator(".bars li").first).to_be_attached()
        await expect(page).to_have_title(title)
        await page.go_back()
        await expect(row).to_be_focused()
        assert await page.evaluate("scrollY") == scrolled

    for number in range(50):
        await teach(store, "hello", channel=Channel(key=f"console:room{number:02}"))
        await teach(store, "hello", by=f"sam{number:02}")
    await page.set_viewport_size({"width": 375, "height": 640})
    await visit()
    await page.get_by_label("Find a channel").fill("room")
    await expect(page.get_by_text("50 of 51 channels")).to_be_visible()
    await page.get_by_role("button", name="Next").click()
    await there_and_back(page.get_by_role("link", name="room45"), "room45 · Live · Backtalk")
    await expect(page.get_by_label("Find a channel")).to_have_value("room")
    await expect(page).to_have_title("Channels · Backtalk")

    await visit("channel=discord:1&view=people")
    await page.get_by_label("Type a name").fill("sam")
    await expect(page.get_by_text("24 of 50 matches")).to_be_visible()
    await there_and_back(page.get_by_role("link", name="sam21"), "general · People · Backtalk")
    await expect(page.get_by_label("Type a name")).to_have_value("sam")


@pytest.mark.parametrize(("view", "question"), [("", "words"), ("people", "people"), ("explorer", "graph")])
async def test_a_change_of_settings_moves_nothing(store, page, visit, view, question):
    room = await teach(store, "tea is good")
    await page.set_viewport_size({"width": 375, "height": 300})
    await visit(f"channel=discord:1&view={view}")
    await rounds(page, question, 1)
    box = page.locator("main input").first
    await box.fill("an")
    await page.evaluate("scrollTo(0, 100)")
    await room.set("length", "12")
    await room.block("coffee")
    await rounds(page, "channel")
    await expect(box).to_be_focused()
    assert (await box.input_value(), await page.evaluate("scrollY")) == ("an", 100)


async def test_namesakes_are_told_apart_and_leave_a_search_when_erased(store, page, visit):
    await teach(store, "tea", "tea", by="17", name="Sam")
    room = await teach(store, "coffee", by="18", name="Sam")
    await visit("channel=discord:1&view=people&search=sam")
    await expect(page.locator(".people .label")).to_have_text(["Sam172 messages", "Sam181 message"])
    await room.erase(Selection(author="17"))
    await expect(page.locator(".people .label")).to_have_text(["Sam181 message"])
    await page.locator(".people a").click()
    await expect(page.locator(".person .label")).to_have_text("Sam181 message")


@pytest.mark.parametrize("token", ["base64+with/signs==", 'odd&signs#100%41<"of">all`'])
async def test_any_token_opens_the_page_from_a_link_or_the_box(store, page, token):
    async with serving(store, Access("127.0.0.1", token), 0) as port:
        address = f"http://127.0.0.1:{port}/"
        for fragment, typed in [
            (f"#token={token}", ""),
            (f"#token={quote(token, safe='')}&view=", ""),
            ("", f" {token} "),
            ("", f"The dashboard is at {address}#token={token}"),
        ]:
            await page.goto(address + fragment)
            if typed:
                await page.get_by_label("Token").fill(typed)
                await page.keyboard.press("Enter")
            await expect(page.get_by_text("No channels yet")).to_be_visible()
            assert "signs" not in page.url
            await page.evaluate("sessionStorage.clear()")
            await page.goto("about:blank")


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
    await rounds(page, "words", 3)  # The chart goes on asking, so the feed has missed its turns.
    assert await feed.count() == paused_at
    await page.get_by_role("button", name="Resume").click()
    await expect(feed.nth(paused_at)).to_have_text("zebras run fast")


async def test_a_person_is_picked_or_typed_until_moderators_say_no(store, page, visit):
    await teach(store, "tea is good")
    room = await teach(store, "coffee", by="bob")
    await visit("channel=discord:1&view=people")
    await page.get_by_role("link", name="Ann ann 1 message").click()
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


async def test_the_explorer_scales_and_marks_estimates(store, page, visit):
    await teach(store, *["in the " + "very " * 30 + "end"] * 2_000)
    await visit("channel=discord:1&view=explorer&word=the")
    await expect(page.get_by_text("Estimated from a sample")).to_be_visible()
    await expect(page.locator(".centre small")).to_have_text("2,000 uses")
    await expect(page.locator(".before li")).to_have_text(["in100% ≈2,000"])


async def test_the_explorer_takes_phrases_and_keeps_to_an_emoticon(store, page, visit):
    await teach(store, "so good :D", "plan d failed", "また今日は雨")
    await visit("channel=discord:1&view=explorer&word=今日")
    await expect(page.locator(".node")).to_have_text(["た", "は"])
    await page.get_by_label("A word or phrase").fill("So good")
    await page.keyboard.press("Enter")
    await page.get_by_role("link", name=":d").click()
    await rounds(page, "graph")
    await expect(page.locator(".node")).to_have_text(["good", "end"])
    await page.locator(".centre").click()
    await expect(page.locator(".feed li").first).to_contain_text(":D")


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
