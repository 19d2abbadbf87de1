"""A channel with enough made-up chat in it to play in."""

from backtalk.testing import CHANNEL
from backtalk_bots.cli.chat import sample_chat

PLUGINS = ["backtalk_bots.markov", "backtalk_bots.play"]


async def teach_demo(bot, channel=CHANNEL, dress=lambda number, text: text):
    """Teach the demo's chat, with each line as `dress` gives it, and return the messages."""
    messages = [
        bot.message(dress(number, one.text), one.author.id.lower(), channel=channel)
        for number, one in enumerate(sample_chat())
    ]
    await (await bot.engine.store.room(channel)).learn(messages, archive=True)
    return messages
