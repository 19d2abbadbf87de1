"""What the explorer counts, and how it says so."""

import pytest
from playwright.async_api import expect

from backtalk.privacy.selection import Selection
from backtalk.text.wordlist import listed_form
from backtalk.upkeep.verify import verify
from tests.bots.web.dashboard import plant, teach

CAT = "<:BigCat:123456789012345678>"


async def test_an_emptied_channel_has_no_graph(store, ask):
    await (await teach(store, "we bake rye bread")).wipe()
    assert "no chain to draw" in await ask("graph", 422)


@pytest.mark.parametrize(("emoji", "lookalike"), [(":+1:", "1"), (":100:", "100"), ("ℹ️", "i"), ("㊗️", "祝")])
async def test_an_emoji_is_counted_and_erased_apart_from_its_lookalike_whenever_it_was_stored(
    store, ask, emoji, lookalike
):
    await teach(store, f"new {emoji} too", f"plain {lookalike} too", f"both {emoji} {lookalike}")
    # As format 2 stored it: under the lookalike, with the rest in its gaps or its spelling.
    opening, _, closing = emoji.partition(lookalike) if emoji.isascii() else ("", "", "")
    wording = f"\n old {lookalike} too ".encode(), f"\1 {opening}\1{closing} \1", f"  {emoji}" * (not opening)
    room = await plant(store, f"old {emoji} too", wording)

    graph = await ask("graph", word=emoji)
    assert (graph["total"], graph["before"]["words"]) == (3, [["both", 1], ["new", 1], ["old", 1]])
    assert (await ask("graph", word=lookalike))["total"] == 2
    assert await verify(room) == []
    await room.erase(Selection(word=listed_form(emoji)))
    assert "Nobody has said" in await ask("graph", 422, word=emoji)
    assert await verify(room) == []


async def test_every_emoji_that_unicode_would_fold_can_be_explored_and_erased(store, ask):
    for emoji in "‼⁉™ℹⓂ㊗㊙🈁🈂🈚🈯🈲🈳🈴🈵🈶🈷🈸🈹🈺🉐🉑":
        room = await teach(store, f"so {emoji}\ufe0f")
        assert (await ask("graph", word=emoji))["before"]["words"] == [["so", 1]]
        assert await room.erase(Selection(word=listed_form(emoji))) == 1, emoji


@pytest.mark.parametrize(
    ("texts", "typed", "total", "apart"),
    [
        (["でしょうね、これ", "ねこがいる"], "ねこ", 1, [["ね、こ", 1]]),
        (["でしょうね、これ", "ねこがいる"], "ね、こ", 1, [["ねこ", 1]]),
        (["でしょうね、これ"], "ねこ", 0, [["ね、こ", 1]]),
        (["so good", "so  *good*", "I think so. Good"], "so good", 2, [["so. good", 1]]),
        (["ok 👍🏼", "ok 👍🏼", "👍🏿"], "👍", 0, [["👍🏼", 2], ["👍🏿", 1]]),
        (["ok 👍🏼", "ok 👍"], "👍", 1, [["👍🏼", 1]]),
        (["ok 👍🏼"], "ok 👍", 0, [["👍🏼", 1]]),
        (["アイススケートが好き"], "アイス", 0, [["アイススケート", 1]]),
        (["an ice-cream"], "cream", 0, [["ice-cream", 1]]),
        (["tea", "teapot"], "tea", 1, []),
        ([CAT, CAT, "<a:bigcat:7>"], ":BigCat:", 2, [["<a:bigcat:7>", 1]]),
    ],
)
async def test_only_what_was_typed_is_counted_and_near_misses_are_offered(
    store, ask, texts, typed, total, apart
):
    await teach(store, *texts)
    graph = await ask("graph", word=typed)
    assert (graph["total"], graph["apart"]) == (total, apart)
    for word, count in apart:
        assert (await ask("graph", word=word))["total"] == count


async def test_nothing_blocked_is_offered_as_a_near_miss(store, ask):
    room = await teach(store, "アイススケート", "so$$$ good")
    await room.block("スケート", "$$$")
    for typed in ("アイス", "so good"):
        assert "Nobody has said" in await ask("graph", 422, word=typed)


async def test_a_neighbour_across_a_comma_does_not_spell_a_blocked_word(store, ask):
    await (await teach(store, "今、日が出た")).block("今日")
    assert (await ask("graph", word="今"))["after"]["words"] == []
    assert (await ask("graph", word="日"))["before"]["words"] == []


async def test_a_hole_is_not_charted_and_nothing_is_a_neighbour_across_one(store, ask):
    await teach(store, "see example.org now", "これhttps://example.org/a。です")
    for word in ("see", "これ"):
        after = (await ask("graph", word=word))["after"]
        assert (after["words"], after["others"]["count"]) == ([], 1)
    for word in ("[…]", "[...]", "see […] now", "れ[…]。で"):
        assert "not shown" in await ask("graph", 422, word=word)
    assert "Nobody has said" in await ask("graph", 422, word="れで")


async def test_the_page_says_what_it_counted_and_leads_to_near_misses(store, page, visit):
    await teach(store, "it costs $5", "take 5", "ok 👍🏼")
    await visit("channel=discord:1&view=explorer&word=$5")
    await expect(page.get_by_text("Counted as “5”")).to_be_visible()
    await page.get_by_label("A word or phrase").fill("👍")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Nobody has said just that")).to_be_visible()
    await page.get_by_role("link", name="👍🏼").click()
    await expect(page.locator(".node")).to_have_text(["ok", "end"])
    await expect(page.get_by_text("Counted as")).to_have_count(0)


async def test_the_opening_word_is_in_the_link_and_its_erasure_leaves_a_way_on(store, page, visit):
    centre = page.locator(".centre bdi")
    room = await teach(store, "tea tea cake")
    await visit("channel=discord:1&view=explorer")
    await page.get_by_role("link", name="cake").click()
    await expect(centre).to_have_text("cake")
    await teach(store, "milk milk milk", "rye")
    await page.go_back()
    await expect(centre).to_have_text("tea")

    await room.erase(Selection(word="tea"))
    await page.get_by_role("link", name="Start from the commonest word").click()
    await expect(centre).to_have_text("milk")
    await room.erase(Selection(word="milk"))
    await expect(centre).to_have_text("rye")
    assert page.url.endswith("word=rye")


async def test_a_custom_emoji_is_shown_and_found_by_its_name(store, page, visit):
    await teach(store, f"nice {CAT}")
    await visit("channel=discord:1")
    await page.locator(".feed summary").last.click()
    await expect(page.locator("blockquote")).to_have_text("nice :BigCat:")
    await expect(page.locator("main")).not_to_contain_text("12345")
    await page.locator(".bars a", has_text=":bigcat:").click()
    await expect(page.locator(".centre bdi")).to_have_text(":bigcat:")
    await expect(page.get_by_label("A word or phrase")).to_have_value(":bigcat:")
    await page.get_by_label("A word or phrase").fill("nice :BigCat:")
    await page.keyboard.press("Enter")
    await expect(page.locator(".node")).to_have_text(["start", "end"])
    await page.locator(".centre").click()
    await expect(page.locator(".feed mark").first).to_have_text("nice :BigCat:")
    await expect(page.get_by_label("Seed words")).to_have_value("nice :bigcat:")
