"""`backtalk chat`: the whole bot, in the terminal."""

import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from zlib import crc32

from backtalk import BacktalkError, Channel, Config, Message, Store, User
from backtalk.errors import ChannelFullError
from backtalk_adapters.console import ConsoleAdapter, standard_console
from backtalk_bots.cli.platforms import markov_bot, until_stopped

DEMO = Channel(key="console:demo")
LONGEST_NAME = 100

WELCOME = """\
This is {channel}. I learn what you type, and answer to my name, backtalk.
Try {prefix}say, {prefix}seed WORD or {prefix}help. Tab completes a command; Ctrl-D leaves.
"""
DEMO_WELCOME = """\
I have read the chat of five made-up people: Mabel, Otis, Priya, Juno, Wren.
I learn what you type too, and answer to my name. Ctrl-D leaves. Try:
  backtalk, any goose news?    {prefix}say    {prefix}seed soup    {prefix}mimic Otis    {prefix}help
"""


def turn_guide_on() -> None:
    """Use the default model, unless the operator's settings name another."""
    if not Config.load().has_guide:
        os.environ["BACKTALK_GUIDE"] = "on"


async def chat(store: Store, channel: str | None, user: str, demo: bool) -> None:
    name = user.strip()
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise BacktalkError(f"--as takes a name of 1 to {LONGEST_NAME} printable characters.")
    room = await store.room_named(channel if channel is not None else DEMO.key if demo else "main")
    where = Channel(key=room.channel.key)
    if demo and where != DEMO:
        raise BacktalkError(f"The demo has a channel of its own, {DEMO.key}, so leave out --channel.")
    if demo:
        with suppress(ChannelFullError):
            await room.learn(sample_chat(), archive=True)
    if store.guide:
        await store.guide.load(*room.operators_speaker.chains)
    welcome = (DEMO_WELCOME if demo else WELCOME).format(channel=where.key, prefix=room.settings.prefix)
    you = User(id=name, name=name)
    await until_stopped(markov_bot(ConsoleAdapter(where, you, standard_console(you, welcome)), store))


def sample_chat() -> list[Message]:
    """A line's id comes from its text, so a second reading adds only what a wipe has taken."""
    messages = []
    time = datetime.now(UTC) - timedelta(hours=2)  # The bot does not quote what was only just said.
    for line in files(__package__).joinpath("demo.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            name, _, text = line.partition(": ")
            id, author = f"demo-{crc32(line.encode()):x}", User(id=name, name=name)
            messages.append(Message(channel=DEMO, id=id, author=author, text=text, time=time))
    return messages
