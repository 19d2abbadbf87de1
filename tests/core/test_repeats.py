"""An archive that holds one id twice, or an id that cannot be stored."""

import pytest

from tests.chatting import ago, imported, known


@pytest.fixture(params=["together", "apart"])
def learn(request, store):
    async def learn(*messages):
        for some in [messages] if request.param == "together" else zip(messages):
            report = await imported(store, *some)
        return report

    return learn


@pytest.mark.parametrize(
    ("text", "reason"), [("rye bread", "already learned"), ("oats", "same id, other text")]
)
async def test_the_first_one_counts(bot, store, learn, text, reason):
    report = await learn(bot.message("rye bread", id="1"), bot.message(text, id="1"))
    assert (await known(store), report.skipped) == (["rye bread"], {reason: 1})


@pytest.mark.parametrize("order", [1, -1])
async def test_an_edit_replaces_its_original_whichever_comes_first(bot, store, learn, order):
    original = bot.message("my secret", time=ago(days=2))
    edited = original.model_copy(update={"text": "never mind", "edited": ago(days=1)})
    await learn(*[original, edited][::order])
    assert await known(store) == ["never mind"]


@pytest.mark.parametrize("id", ["", "a\0b", "x" * 600], ids=["empty", "unprintable", "long"])
async def test_an_unusable_id_costs_only_its_own_message(bot, store, id):
    report = await imported(store, bot.message("oats", id=id), bot.message("rye bread"))
    assert (await known(store), report.skipped) == (["rye bread"], {"unusable id": 1})
