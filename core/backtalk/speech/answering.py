"""Answering: as people here respond to the like, or else with something on the same topic."""

from collections.abc import Sequence
from heapq import nlargest

from backtalk.chain import usage
from backtalk.chain.chain import Chain, within
from backtalk.speech.choice import Choice
from backtalk.speech.draft import Draft
from backtalk.speech.fitting import Answer
from backtalk.speech.habits import Habits
from backtalk.speech.lines import Line, lines_in
from backtalk.speech.material import READ_BYTES
from backtalk.speech.prompt import Prompt
from backtalk.speech.reactions import Reactions
from backtalk.speech.remarks import Remark, remark
from backtalk.speech.sentence import Sentence
from backtalk.speech.stock import SUBJECT
from backtalk.speech.topic import Topic

# The merit below which a plain reaction is a better answer than a sentence on the topic.
GOOD, GOOD_WHEN_SHORT, GOOD_FOR_PLEASANTRY = -1.35, 0.2, 1.0
POOR = -3
"""The merit below which any reaction is better, even to a question."""
ROUGH = 0.75
"""The soundness that will do when the only other choice is to leave the topic."""
ALONE = 0.25
"""A word that is sent more or less by itself this often is no subject."""
RELATED = 110
LEADS = 32


async def answer(choice: Choice, prompt: Prompt, around: Sequence[Prompt]) -> Sentence | None:
    """`around` is what a thin prompt may take its topic from."""
    habits, options = choice.habits, choice.options
    topic = await Topic.of_prompt(options.chain, prompt, around, habits)
    stock = await options.said.stock(options.chain, habits)
    reactions = None
    if prompt.is_short or prompt.asks:
        reactions = await Reactions.to(options.chain, prompt, habits, stock, options.rng)
        if await _is_small_talk(options.chain, prompt, topic, reactions) and (
            sentence := await _small_talk(choice, prompt, reactions)
        ):
            return sentence

    aim = Answer(habits, topic.weights, prompt, reactions.openings if reactions else (), stock.openers)
    leads = await _leads(choice, aim, topic)
    drafts = await choice.drafts(aim, leads, options.order)
    least = _least_merit(prompt, topic, habits)
    if sentence := await choice.best(aim, drafts, merit=least):
        return sentence
    if prompt.is_short and (sentence := await choice.best(aim, drafts, merit=least, soundness=ROUGH)):
        return sentence

    reactions = reactions or await Reactions.to(options.chain, prompt, habits, stock, options.rng)
    return (
        await choice.phrase(reactions.agreed)
        or (reactions.suffice and await choice.reaction(reactions.usual))
        or await choice.best(aim, drafts, merit=POOR)
        or await choice.reaction(reactions.usual)
        or await _last_resort(choice, aim, leads, drafts)
    )


async def _is_small_talk(chain: Chain, prompt: Prompt, topic: Topic, reactions: Reactions) -> bool:
    """People also send a subject's name by itself, and ask "thoughts?" about anything."""
    if topic.is_borrowed and prompt.asks:
        return reactions.is_small_talk and bool(reactions.expected)
    lone = await usage.of_words(chain, prompt.words if len(prompt.words) == 1 and topic.weights else (), 1)
    is_subject = any(one.burstiness > SUBJECT or reactions.alike < ALONE * one.count for one in lone.values())
    return reactions.is_small_talk and (not is_subject or bool(reactions.agreed and reactions.expected))


def _least_merit(prompt: Prompt, topic: Topic, habits: Habits) -> float:
    if habits.is_young and not habits.social.issuperset(map(hash, prompt.words[:1])):
        return POOR  # It has few reactions, and little to choose from on any topic.
    if topic.is_borrowed or not prompt.is_short or len(prompt.words) == len(topic.weights) == 1:
        return GOOD
    return GOOD_FOR_PLEASANTRY if prompt.words and hash(prompt.words[0]) in habits.social else GOOD_WHEN_SHORT


async def _last_resort(
    choice: Choice, aim: Answer, leads: Sequence[Line], drafts: list[Draft]
) -> Sentence | None:
    """What a young channel allows: a splice at one word, a rough one, one off the topic, or a copy."""
    if not leads:  # The prompt may be nothing but pleasantries.
        topic = await Topic.of(choice.options.chain, aim.prompt.words)
        aim = Answer(choice.habits, topic.weights, aim.prompt)
        leads = await _leads(choice, aim, topic)
        drafts = await choice.drafts(aim, leads, choice.options.order)
    if sentence := await choice.best(aim, drafts):
        return sentence
    drafts = drafts + await choice.drafts(aim, leads, 1)
    anything = Remark(choice.habits, (), {}, aim.prompt)
    return (
        await choice.best(aim, drafts)
        or await choice.best(aim, drafts, soundness=ROUGH)
        or await remark(choice, anything, lambda: choice.repeat(aim, map(Draft.whole, leads)))
    )


async def _small_talk(choice: Choice, prompt: Prompt, reactions: Reactions) -> Sentence | None:
    """A phrase that people respond with, or else a splice of their responses."""
    # In a young channel, a word or two of one person's is better than no response.
    brief = [phrase for phrase in reactions.heard if choice.habits.is_young and len(phrase) <= 2]
    if sentence := (
        await choice.phrase(reactions.agreed)
        or await choice.phrase([phrase for phrase in brief if phrase in reactions.agreed], authors=1)
    ):
        return sentence
    if not (prompt.asks or choice.habits.is_young) and (sentence := await choice.reaction(reactions.usual)):
        return sentence
    aim = Answer(choice.habits, reactions.expected, prompt)
    leads = [line for line in reactions.lines if aim.coverage(line.words)][:LEADS]
    drafts = await choice.drafts(aim, leads, choice.options.order)
    return await choice.best(aim, drafts, merit=POOR) or await choice.phrase(brief, authors=1)


async def _leads(choice: Choice, aim: Answer, topic: Topic) -> list[Line]:
    related = [record for _, record in await topic.related(choice.options.chain, RELATED)]
    records = nlargest(
        LEADS,
        within(related, 2 * READ_BYTES),
        key=lambda record: aim.worth(aim.coverage(record.words.split())) - len(record.words) / 300,
    )
    lines = lines_in(within(records, READ_BYTES), choice.habits.vocabulary)
    lines = [line for line in lines if aim.coverage(line.words) and not (line.asks and aim.prompt.asks)]
    aim.expect(lines)
    return lines + [part for line in lines for part in line.parts() if aim.coverage(part.words)]
