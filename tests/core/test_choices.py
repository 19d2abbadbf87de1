"""Choices, files and edits, on each kind of adapter, down to one that has only the four required methods."""

import asyncio
import sys
from contextlib import asynccontextmanager
from datetime import timedelta
from decimal import Decimal
from types import ModuleType

import pytest

from backtalk import (
    Adapter,
    Bot,
    Channel,
    Chosen,
    Context,
    Deleted,
    Engine,
    File,
    Joined,
    Lost,
    Markdown,
    MemberJoined,
    Message,
    Rest,
    User,
    command,
    listen,
    on_start,
)
from backtalk.commands import choices, deadline
from backtalk.commands.failures import APOLOGY
from backtalk.testing import CHANNEL, TestBot, running
from backtalk_adapters.console.styles import Styled
from tests.chatting import DIRECT, THREAD, mod, teach
from tests.conversations import showcase
from tests.waiting import until

ONE, TWO, THREE = choices.KEYCAPS[:3]
ANSWERS = {"bytes": b"x", "list": ["x"], "object": object(), "zero": 0, "decimal": Decimal("1.5")}


@command
async def pick(ctx: Context, labels: Rest) -> None:
    await ctx.reply("Pick.", choices=labels.split(","))


@command
async def give(ctx: Context, kind: str) -> object:
    return ANSWERS[kind]


@command(timeout=0.2)
async def hasty(ctx: Context, then: str) -> str:
    await ctx.reply("One.")
    while then == "loop":
        await ctx.reply("More.")
    return await asyncio.Future() if then == "hang" else "Two."


@listen
async def picked(ctx: Context, chosen: Chosen) -> None:
    await ctx.reply(f"Picked: {chosen.choice}", private=True)


@pytest.fixture
def bot_plugins():
    return [showcase, "examples.poll", sys.modules[__name__]]


class Reacting(TestBot):
    choosing = "reactions"


class Minimal(Adapter):
    """All that the page on adapters has ever asked for."""

    platform = "test"

    def __init__(self):
        self.said = []

    async def run(self, host):
        self.host, self.connected = host, True
        await asyncio.Future()

    async def send(self, reply):
        self.said.append(reply.text)
        return str(len(self.said))

    async def is_moderator(self, channel, user, *, server=False):
        return False

    def names(self, channel):
        return ["backtalk"]


@asynccontextmanager
async def minimal(store, plugins):
    """Gives a function that posts a message and returns the answers."""
    adapter = Minimal()
    engine = Engine(adapter, store, plugins)
    engine.runtime.rate_limit = None

    async def say(text):
        adapter.said.clear()
        engine.submit(Message(channel=CHANNEL, id=text, author=User(id="ann"), text=text))
        await engine.idle()
        return adapter.said

    async with running(engine):
        yield say


@pytest.fixture
async def reacting(store, bot_plugins):
    bot = Reacting(store, bot_plugins)
    async with running(bot.engine):
        yield bot


async def offer(bot, text="!offer", **fields):
    await bot.say(text, **fields)
    return bot.replies[-1]


async def stored(bot):
    return await (await bot.engine.store.room(CHANNEL)).notes("backtalk.choices").all()


async def test_an_adapter_with_only_the_required_methods_shows_everything_as_text(store, bot_plugins):
    async with minimal(store, bot_plugins) as say:
        assert await say("!score Ann") == ["Ann wins with x = 1\n- one\n- two"]
        assert await say("!draw") == ["I cannot send files here, so I left out dot.png."]
        assert await say("!redraft") == ["First.", "Second."]
        assert await say("!offer") == [
            "Which?\n1. Tea\n2. Coffee\n3. Milk\nType a number to choose, or 0 to take that back."
        ]
        assert await say("2") == ["Chosen: Coffee"]
        assert await say("4") == []
        assert await say("0") == ["Chosen: None"]
        store.clock.advance(timedelta(days=2).total_seconds())
        assert await say("1") == []


async def test_only_the_plugin_that_asked_hears_and_a_second_press_takes_it_back(bot):
    post = await offer(bot, "!pick red,blue", channel=THREAD)
    assert await bot.choose(post, "blue") == ["Picked: blue"]
    assert (bot.replies[-1].channel, bot.replies[-1].to[0]) == (THREAD, "m")
    assert await bot.choose(post, "red") == ["Picked: red"]
    assert await bot.choose(post, "red") == ["Picked: None"]


async def test_the_latest_reaction_that_is_still_up_counts(reacting):
    post = await offer(reacting)
    assert post.text == f"Which?\n{ONE} Tea\n{TWO} Coffee\n{THREE} Milk"
    assert reacting.reactions == [("0", ONE), ("0", TWO), ("0", THREE)]
    steps = [
        (reacting.add_reaction, ONE, ["Chosen: Tea"]),
        (reacting.add_reaction, ONE, []),
        (reacting.add_reaction, "2\u20e3", ["Chosen: Coffee"]),
        (reacting.add_reaction, THREE, ["Chosen: Milk"]),
        (reacting.add_reaction, "🔟", []),
        (reacting.remove_reaction, ONE, []),
        (reacting.remove_reaction, THREE, ["Chosen: Coffee"]),
        (reacting.remove_reaction, TWO, ["Chosen: None"]),
        (reacting.add_reaction, "⭐", ["Starred"]),
    ]
    assert [await act(post, emoji) for act, emoji, _ in steps] == [heard for *_, heard in steps]


async def test_bots_and_ignored_people_do_not_choose(bot):
    post = await offer(bot)
    await (await bot.engine.store.room(CHANNEL)).ignore(User(id="bob"))
    before = await stored(bot)
    assert await bot.choose(post, "Tea", by="bob") == []
    assert await bot.say("1", author=User(id="robot", bot=True), reply_to="0") == []
    assert await stored(bot) == before


@pytest.mark.parametrize(
    ("labels", "refusal"),
    [
        ("a,b,c,d,e,f,g,h,i,j,k", "There can be at most 10 choices."),
        ("a, ,b", "A choice must have 1 to 80 characters."),
        ("a" * 81, "A choice must have 1 to 80 characters."),
        ("a, a", "Two of the choices are the same."),
    ],
)
async def test_choices_that_cannot_be_shown_are_refused(bot, labels, refusal):
    assert await bot.say(f"!pick {labels}") == [refusal]


async def test_picks_go_with_their_person_and_with_their_post(bot, monkeypatch):
    monkeypatch.setattr(choices, "MOST_OPEN", 2)
    first, second = await offer(bot), await offer(bot)
    for person in ("ann", "bob", "cy"):
        await bot.choose(second if person == "cy" else first, "Tea", by=person)

    async def people():
        return sorted(name.partition(":")[2] for name in await stored(bot) if ":" in name)

    await bot.say("!forget me", by="ann")
    assert await people() == ["bob", "cy"]
    await offer(bot)
    assert await people() == ["cy"]
    await bot.deliver(Deleted(channel=CHANNEL, ids=("1",)))
    assert await people() == []
    assert "That button has lapsed" in (await bot.choose(first, "Tea"))[0]


async def test_only_its_askers_press_of_the_latest_confirm_button_confirms(bot):
    await teach(bot, "never trust a duck")
    other = await offer(bot)
    old, new = [await offer(bot, "!forget", by="mod") for _ in range(2)]
    assert await bot.choose(other, "Tea", by="mod") == ["Chosen: Tea"]
    for post, person in ((old, "mod"), (new, "ann")):
        assert "nothing to confirm" in (await bot.choose(post, "Confirm", by=person))[0]
    assert "Erased 1 message" in (await bot.choose(new, "Confirm", by="mod"))[0]
    assert (new.important, bot.replies[-1].important, other.important) == (True, True, False)


async def test_a_flood_of_edits_sends_the_first_and_the_last(bot):
    post_id, sent, gate = await bot.engine.runtime.bot.post(CHANNEL, "0"), [], asyncio.Event()

    async def slowly(message_id, reply):
        sent.append(reply.text)
        await gate.wait()

    bot.edit, edits = slowly, []
    for number in range(1, 6):
        edits.append(asyncio.create_task(bot.engine.runtime.bot.edit(CHANNEL, post_id, str(number))))
        await until(lambda: sent)
    gate.set()
    await asyncio.gather(*edits)
    assert sent == ["1", "5"]


async def test_a_timeout_leaves_out_the_wait_for_a_slow_platform(bot, monkeypatch):
    send = bot.send

    async def slowly(reply):
        await asyncio.sleep(0.3)
        return await send(reply)

    bot.send = slowly
    assert await bot.say("!hasty finish") == ["One.", "Two."]
    assert await bot.say("!hasty hang") == ["One.", APOLOGY]
    monkeypatch.setattr(deadline, "MOST_PAUSED_SECONDS", 0.5)
    assert (await bot.say("!hasty loop"))[-1] == APOLOGY


async def test_the_poll_forgets_votes_and_questions(bot):
    post = await offer(bot, "!poll Lunch? | Soup | Pie")
    await bot.choose(post, "Pie", by="bob")
    await bot.choose(post, "Soup", by="cy")
    await bot.say("!forget me", by="bob")
    assert (bot.replies[0].text, bot.replies[0].choices) == ("Lunch?\nSoup: 1", ("Soup", "Pie"))
    await bot.say("!forget me", by="ann")
    assert (bot.replies[0].text, bot.replies[0].choices) == ("This poll was withdrawn.", ())


async def test_an_answer_is_text_a_file_or_a_number(bot):
    answers = {kind: await bot.say(f"!give {kind}") for kind in ANSWERS}
    faults = {kind: [APOLOGY] for kind in ("bytes", "list", "object")}
    assert answers == faults | {"zero": ["0"], "decimal": ["1.5"]}
    assert [type(error) for error in bot.errors] == [TypeError] * 3


async def test_a_private_file_goes_only_where_nobody_else_sees_it(bot):
    assert "That file is private" in (await bot.say("!secret"))[0]
    await bot.say("!secret", channel=DIRECT)
    assert [reply.files for reply in bot.replies] == [(), (File("secret.txt", b"hush"),)]


async def test_the_bot_lists_the_channels_that_it_is_in(store):
    engine, joined = Engine(Minimal(), store, []), Channel(key="test:new", server="home")
    async with running(engine):
        for event in (Joined(channel=joined), Message(channel=DIRECT, id="1", text="hello")):
            await engine.submit(event)
        assert await engine.runtime.bot.channels() == [joined, DIRECT]
        assert await engine.runtime.bot.channels("home") == [joined]
        await engine.submit(Lost(channel=joined))
        assert await engine.runtime.bot.channels() == [DIRECT]


async def test_a_hook_is_handed_the_bot_and_none_of_the_machinery(store):
    plugin, handed = ModuleType("greeter"), []

    @on_start
    async def greet(bot):
        handed.append(bot)
        for channel in await bot.channels():
            await bot.post(channel, Markdown("**Back.**"), files=[File("a.txt", "a")])

    plugin.greet = greet
    bot = TestBot(store, [plugin])
    async with running(bot.engine):
        await bot.engine.idle()
    assert [(reply.channel, reply.text, len(reply.files)) for reply in bot.replies] == [(CHANNEL, "Back.", 1)]
    assert type(handed[0]) is Bot
    assert not {"store", "commands", "rate_limit", "start_command"} & set(dir(handed[0]))


async def test_an_adapter_learns_what_plugins_listen_for(store):
    assert Engine(Minimal(), store, ["examples.welcome"]).listens_for(MemberJoined)
    assert not Engine(Minimal(), store, ["backtalk_bots.markov", showcase]).listens_for(MemberJoined)


async def test_typing_neither_waits_for_the_platform_nor_fails_with_it():
    adapter, signals, gate = Minimal(), [], asyncio.Event()

    async def signal_typing(channel, typing):
        signals.append(typing)
        await gate.wait()
        if not typing:
            raise ConnectionError

    adapter.signal_typing = signal_typing
    async with adapter.typing(CHANNEL):
        await until(lambda: signals)
    gate.set()
    await until(lambda: signals == [True, False])


async def test_the_built_in_answers_are_formatted(store):
    bot = TestBot(store, ["backtalk_bots.markov"])
    async with running(bot.engine):
        await teach(bot, "never trust a duck")
        await bot.say("!say")
        for text in ("!help", "!settings", "!stats", "!why"):
            assert "`" not in await mod(bot, text)
            assert "\x1b[" in bot.replies[-1].markdown.render(Styled())


async def test_recent_lines_leave_memory_in_time_however_busy_the_channel(bot):
    await bot.say("a secret of mine", by="bob")
    for _ in range(2):
        await bot.advance("14m")
        await bot.say("still here")
    [lines] = bot.engine.runtime.conversations._lines.values()
    assert [line.message.text for line in lines] == ["still here"] * 2
