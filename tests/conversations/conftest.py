from importlib import import_module

import pytest

from tests.conversations.chat import Chat


@pytest.fixture
def bot_plugins():
    return ["backtalk_bots.markov", "examples.dice", "examples.quotebook", "examples.reminders"]


@pytest.fixture
async def chat(request, store):
    """The parameter is a platform, or a kind of stage on one, such as `encrypted_matrix`."""
    *kind, platform = request.param.split("_")
    opener = getattr(import_module(f"tests.adapters.{platform}.stage"), "_".join(["open", *kind, "stage"]))
    async with opener(store, request) as stage:
        yield Chat(stage, store)
