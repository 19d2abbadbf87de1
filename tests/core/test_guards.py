"""Guards that stand behind other guards, so that only an unusual way in meets them."""

import pytest

from backtalk.errors import BacktalkError
from backtalk.events import Followed
from backtalk.privacy.scrubbing import SCRUB
from backtalk.testing import CHANNEL
from tests.chatting import DIRECT, THREAD, ago, confirmed, imported, known, mod, teach
from tests.core.teaching import message, taught


async def test_a_direct_message_is_not_learned_even_from_an_archive(bot, store):
    report = await imported(store, bot.message("between us", channel=DIRECT))
    assert (report.learned, report.skipped) == (0, {"direct message": 1})


async def test_a_message_that_unfolds_past_any_real_length_is_refused(store):
    room = await taught(store, "ﷺ " * 100, "🙂" * 4_000, "\u0e17\u0e33" * 2_000)
    report = await room.learn([message("ﷺ" * 1_000)], archive=True)
    assert report.skipped == {"too long with its ligatures spelled out": 1}
    assert await room.size() == 3


async def test_a_wipe_stops_an_import_that_began_before_it(bot, store):
    await teach(bot, "we bake rye bread")
    room = await store.room(CHANNEL)
    write = room.chain.write

    async def wipe_first(*arguments):
        del room.chain.write
        await confirmed(bot, "!forget")
        return await write(*arguments)

    room.chain.write = wipe_first
    with pytest.raises(BacktalkError, match="wiped meanwhile"):
        await room.learn([bot.message("owls hunt late", time=ago(days=1))], archive=True)
    assert await known(store) == []


async def test_an_edit_is_no_way_round_an_opt_out(bot, store):
    await teach(bot, "owls hunt late", by="bob")
    await bot.say("!optout")
    for author in ("ann", "cat"):
        await bot.change(bot.message("never seen", author), f"edited by {author}")
    assert await known(store) == ["owls hunt late", "edited by cat"]


async def test_forgetting_reaches_a_feed_which_lists_no_authors(bot, store):
    await bot.deliver(Followed(channel=CHANNEL), bot.message("we bake rye bread"))
    assert await bot.say("!forget me", channel=DIRECT) == ["Erased 1 message of yours from 1 channel."]
    assert await known(store) == []


@pytest.mark.parametrize(
    "remove",
    [lambda bot, said: bot.delete(said), lambda bot, said: bot.change(said, "hi")],
    ids=["deleted", "edited"],
)
async def test_text_that_its_author_removes_is_due_to_leave_the_disk(bot, store, remove):
    [said] = await teach(bot, "we bake rye bread")
    assert not await store.jobs.holds(SCRUB)
    await remove(bot, said)
    assert await store.jobs.holds(SCRUB)


async def test_a_question_is_answered_only_in_its_own_thread(bot, store):
    await teach(bot, "we bake rye bread")
    await mod(bot, "!forget", channel=THREAD)
    assert "nothing to confirm" in await mod(bot, "!confirm")
    assert await mod(bot, "!confirm", channel=THREAD) == "Erased 1 message."
