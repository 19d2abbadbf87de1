import logging

import pytest

from tests.adapters.discord.stage import open_stage


@pytest.fixture
async def stage(store, request, bot_plugins, caplog):
    async with open_stage(store, request) as opened:
        yield opened
    assert not [
        record.getMessage() for record in caplog.get_records("call") if record.levelno >= logging.ERROR
    ]


@pytest.fixture
async def learning(stage):
    """The stage, with learning on in #general."""
    await stage.say(stage.mod, "!learn on")
    return stage


@pytest.fixture
def events(monkeypatch, stage):
    """All that the adapter hands to the engine, also after a restart."""
    seen, engine = [], type(stage.engine)
    submit, deliver = engine.submit, engine.deliver
    monkeypatch.setattr(engine, "submit", lambda self, event: seen.append(event) or submit(self, event))
    monkeypatch.setattr(engine, "deliver", lambda self, some: seen.extend(some) or deliver(self, some))
    return seen
