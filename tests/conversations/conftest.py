from importlib import import_module

import pytest

from tests.conversations.chat import Chat


@pytest.fixture
def bot_plugins():
    return ["backtalk_bots.markov", "examples.dice", "examples.quotebook", "examples.reminders"]


@pytest.fixture
async def chat(request, store):
    async with import_module(f"tests.adapters.{request.param}.stage").open_stage(store, request) as stage:
        yield Chat(stage, store)
