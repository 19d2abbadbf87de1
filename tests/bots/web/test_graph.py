"""The graph, where there is nothing to draw."""

from tests.bots.web.dashboard import teach


async def test_an_emptied_channel_has_no_graph(store, ask):
    await (await teach(store, "we bake rye bread")).wipe()
    assert "no chain to draw" in await ask("graph", 422)
