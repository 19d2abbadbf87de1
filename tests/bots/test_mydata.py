"""People get their own data, where nobody else can see it."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest

from backtalk import BacktalkError
from backtalk.commands.builtin import exporting
from tests.chatting import DIRECT, OTHER, mod, teach

TEXTS = [f"owl number {number} hunts late" for number in range(12)]


def texts(lines):
    return [json.loads(line)["text"] for line in lines.splitlines()]


def files(bot):
    return [file for reply in bot.replies for file in reply.files]


@pytest.fixture(autouse=True)
async def _taught(bot):
    await teach(bot, *TEXTS)
    await teach(bot, "not hers", by="bob")


async def test_it_is_the_operators_export_even_for_someone_ignored(bot, store):
    await teach(bot, "said elsewhere", channel=OTHER)
    await mod(bot, "!ignore ann server")
    await bot.say("!mydata", channel=DIRECT)
    [file] = files(bot)
    assert file.data.decode() == "".join([line async for line in store.personal_data("test", "ann")])
    assert b"said elsewhere" in file.data
    assert b"not hers" not in file.data


async def test_there_may_be_nothing(bot):
    assert "I hold no messages" in (await bot.say("!mydata", "cat", channel=DIRECT))[0]


async def test_three_times_an_hour(bot):
    await bot.say("!mydata")
    for _ in range(3):
        await bot.say("!mydata", channel=DIRECT)
    assert "again later" in (await bot.say("!mydata", channel=DIRECT))[0]
    assert len(files(bot)) == 3
    await bot.say("!mydata", "bob", channel=DIRECT)
    await bot.advance("1h")
    await bot.say("!mydata", channel=DIRECT)
    assert len(files(bot)) == 5


async def test_a_lot_comes_zipped_and_in_parts(bot, monkeypatch):
    monkeypatch.setattr(exporting, "LARGEST_UNZIPPED", 100)
    monkeypatch.setattr(exporting, "FILE_PART", 1_000)
    await bot.say("!mydata", channel=DIRECT)
    assert [file.name for file in files(bot)] == ["mydata.zip", "mydata-2.zip"]
    parts = [ZipFile(BytesIO(file.data)).read(file.name.replace("zip", "jsonl")) for file in files(bot)]
    assert texts(b"".join(parts)) == TEXTS


async def test_past_what_it_can_send_it_says_so(bot, monkeypatch):
    monkeypatch.setattr(exporting, "TEXT_PART", 1)
    bot.sends_files = False
    first, *others, last = await bot.say("!mydata", channel=DIRECT)
    assert texts("\n".join([first.partition("\n")[2], *others])) == TEXTS[:8]
    assert last.startswith("After those 8 lines, there is more than I can send. My operator can export it")


async def test_a_file_that_the_platform_refuses(bot):
    send = bot.send

    async def without_files(reply):
        if reply.files:
            raise BacktalkError("That file is too large.")
        return await send(reply)

    bot.send = without_files
    [answer] = await bot.say("!mydata", channel=DIRECT)
    assert answer.startswith("That file is too large. My operator can export it for you.")
