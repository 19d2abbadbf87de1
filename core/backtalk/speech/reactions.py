"""How a channel reacts to a prompt: as the responses to its precedents agree, or else as to most things."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Self

from backtalk.chain.chain import Chain
from backtalk.speech import support
from backtalk.speech.habits import Habits
from backtalk.speech.lines import Line
from backtalk.speech.precedents import Precedent, Response, moment, precedents, responses
from backtalk.speech.prompt import Prompt
from backtalk.speech.stock import Stock, spelled
from backtalk.speech.support import AGREED, LONE_VOICE
from backtalk.speech.vocabulary import Words

CLOSE = 0.4
"""The likeness of a precedent that says much the same as the prompt."""
POLAR = 0.11
"""The share of its responses that begin with a yes or a no, past which a question takes one."""
FAREWELL = 0.55
"""The share of its precedents that end a visit, past which a prompt is a farewell."""
DOUBT = 0.18
"""A prompt has few precedents, so more of them must begin a visit than of a stock greeting's uses."""
PLAIN_GREETING = 1
STEM = 5


@dataclass
class Reactions:
    is_small_talk: bool
    """Whether people say things very like the prompt, or clearly agree on how to react to it."""
    alike: int
    """How many such things there are."""
    lines: list[Line]
    expected: dict[bytes, float]
    openings: set[bytes]
    """The words that several responses begin with."""
    agreed: list[Words]
    """The phrases that are well supported as a response to this, best first."""
    heard: list[Words]
    """The same, and then those that one or two people responded with."""
    usual: list[Words]
    """Phrases that will do after any such question or remark."""
    suffice: bool
    """Whether those are a fair response, which they are not to an open question."""

    @classmethod
    async def to(cls, chain: Chain, prompt: Prompt, habits: Habits, stock: Stock, rng: Random) -> Self:
        vocabulary = habits.vocabulary
        alike = await precedents(chain, prompt, vocabulary)
        close = [one for one in alike if one.likeness > CLOSE and prompt.is_short]
        is_common = len(close) >= (1 if habits.is_young else 3)
        alike = [one for one in alike if not is_common or one.likeness > CLOSE / 3]
        found = support.scaled(await responses(chain, alike, vocabulary), least=0.01 if prompt.asks else 0.3)
        greetings, answers, reactions, others = await spelled(chain, stock, vocabulary)

        hails = {greeting[0] for greeting in greetings}
        expected = support.for_words(found, habits)
        backing = await support.for_phrases(chain, prompt, found, expected, others * prompt.is_short, habits)
        if in_kind := await _in_kind(chain, prompt, close, greetings, stock.arrivals):
            backing |= {one: backing.get(one, 0) + AGREED * (1 + share) for one, share in in_kind.items()}
        else:
            backing = {
                one: backing[one]
                for one in backing
                if not _is_chance(one, backing[one], prompt, habits, hails)
            }
        if not prompt.is_short:  # Its precedents are too rough to vouch for anything unusual.
            backing = {one: backing[one] for one in backing if one in answers or one in reactions}

        is_polar = prompt.asks and _is_polar(found, answers)
        usual = {
            phrase: share * rng.uniform(0.3, 1) + backing.get(phrase, 0) + (phrase in answers)
            for phrase, share in (reactions | answers if is_polar else reactions).items()
        }
        heard = _ranked(backing, prompt, LONE_VOICE / 3)
        is_agreed = prompt.is_short and any(backing[phrase] > 2 * AGREED for phrase in heard)
        openings = support.tally((one.line.words[0], one) for one in found)
        return cls(
            is_small_talk=is_common or is_agreed or bool(in_kind),
            alike=len(close),
            lines=[line for _, line in found],
            expected={word: expected[word] for word in expected if word not in hails},
            openings={word for word in openings if openings[word] > AGREED},
            agreed=[phrase for phrase in heard if backing[phrase] >= AGREED],
            heard=heard,
            usual=_ranked(usual, prompt, 0),
            suffice=is_polar or not prompt.asks,
        )


async def _in_kind(
    chain: Chain, prompt: Prompt, close: Sequence[Precedent], greetings: dict[Words, float], arrivals: float
) -> dict[Words, float]:
    """Greetings for a greeting, and farewells for a farewell."""
    if prompt.asks or not prompt.is_short:
        return {}
    arriving, leaving = await moment(chain, close)
    alike = Counter([one.line.phrase for one in close if one.line.phrase])
    variants = {phrase: count / (count + 1) for phrase, count in alike.items()}
    if arriving > arrivals + DOUBT or prompt.words[:1] in greetings:
        return variants | greetings
    return variants if leaving > FAREWELL else {}


def _is_chance(
    phrase: Words, backing: float, prompt: Prompt, habits: Habits, hails: Container[bytes]
) -> bool:
    """Greetings follow everything now and then, and "thanks" follows "thank you"."""
    is_kin = any(phrase[0][:STEM] == word[:STEM] for word in prompt.gist[:1])
    is_greeting = phrase[0] in hails or habits.starts_talk(phrase) > PLAIN_GREETING
    return is_kin or (is_greeting and backing < 2.5 * AGREED)


def _is_polar(found: Sequence[Response], answers: Container[Words]) -> bool:
    """A question such as "are you?" takes a yes or a no, and "who are you?" does not."""
    answered = sum([weight for weight, line in found if line.words[:1] in answers or line.phrase in answers])
    return answered > POLAR * sum([weight for weight, _ in found])


def _ranked(backing: Mapping[Words, float], prompt: Prompt, least: float) -> list[Words]:
    allowed = [one for one in backing if backing[one] > least and not prompt.is_echoed_by(one, asks=False)]
    return sorted(allowed, key=backing.__getitem__, reverse=True)
