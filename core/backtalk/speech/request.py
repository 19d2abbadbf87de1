"""The input to the pipeline: a channel's options, the prompt or seed, and what was read about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import NamedTuple, Self

from backtalk.chain.chain import Chain
from backtalk.speech.habits import Habits
from backtalk.speech.lines import Line
from backtalk.speech.material import Everyone, Material
from backtalk.speech.memory import Memory
from backtalk.speech.prompt import Prompt
from backtalk.speech.responses import Responses
from backtalk.speech.topic import Topic
from backtalk.speech.vocabulary import Words
from backtalk.text.wordlist import WordList

CONTEXT_LINES = 4


@dataclass
class Options:
    """A chain, and a channel's settings for speaking from it."""

    chain: Chain
    length: int = 30
    order: int = 2
    prefix: str = "!"
    blocked: WordList = field(default_factory=WordList)
    rng: Random = field(default_factory=Random)
    said: Memory = field(default_factory=Memory)
    links: bool = False


class Cue(NamedTuple):
    """A message that the bot is to answer, whether or not it asks anything."""

    text: str
    context: Sequence[str] = ()
    """The lines before it, oldest first."""
    replied_to: str = ""
    asker: str = ""


@dataclass
class Request:
    options: Options
    material: Material
    habits: Habits
    topic: Mapping[bytes, float] = field(default_factory=dict)
    """The words that the reply should be about, and how much each one tells."""
    phrase: Words = ()
    """Words that it must hold, in a row."""

    # An answer has these too.
    prompt: Prompt | None = None
    earlier: str = ""
    """The line before the prompt, if the prompt may need it to make sense. The guide reads it."""
    related: Sequence[Line] = ()
    """Lines on the topic."""
    responses: Responses = field(default_factory=Responses)

    @classmethod
    async def to_answer(cls, options: Options, cue: Cue) -> Self:
        """Read a prompt, and look up its topic and what people said after similar messages."""
        chain, habits = options.chain, await Habits.of(options.chain)
        prompt = Prompt.of(cue.text, habits, cue.asker)
        # The message that it replies to counts as much as several lines.
        lines = [*cue.context[-CONTEXT_LINES:], *[cue.replied_to] * CONTEXT_LINES]
        read = {line: Prompt.of(line, habits) for line in set(lines) if line and prompt.is_short}
        around = [read[line] for line in lines if line in read]
        topic = await Topic.of_prompt(chain, prompt, around, habits)
        is_dependent = cue.replied_to or topic.is_borrowed or not habits.without_pleasantries(prompt.words)
        return cls(
            options,
            Everyone(chain, options.rng),
            habits,
            topic.weights,
            prompt=prompt,
            earlier=around[-1].text if around and is_dependent else "",
            related=await topic.lines(chain, habits),
            responses=await Responses.to(chain, prompt, habits.vocabulary),
        )

    @cached_property
    def nameable(self) -> frozenset[bytes]:
        """The words of the names that the reply may hold."""
        if self.prompt:
            return self.prompt.nameable
        return frozenset(name for word in self.topic for name in (word, b"@" + word))

    @cached_property
    def said_lately(self) -> set[int]:
        """The hashes of the three-word runs in the bot's latest replies."""
        return self.options.said.runs()
