"""Answering: as people here respond to the like, or else with something on the same topic."""

from collections.abc import Sequence
from heapq import nlargest

from backtalk.chain.chain import within
from backtalk.speech.aim import Answer, Remark
from backtalk.speech.choice import Choice
from backtalk.speech.draft import Draft
from backtalk.speech.lines import Line, lines_in
from backtalk.speech.material import READ_BYTES
from backtalk.speech.prompt import Prompt
from backtalk.speech.reactions import Reactions
from backtalk.speech.remarks import remark
from backtalk.speech.sentence import Sentence
from backtalk.speech.topic import Topic

GOOD = -2.6
"""The merit below which a plain reaction is a better answer than a sentence on the topic."""
GOOD_WHEN_SHORT = -1.2
POOR = -3.5
ROUGH = 0.7
"""The soundness that will do when the only other choice is to leave the topic."""
RELATED = 140
LEADS = 40


async def answer(choice: Choice, prompt: Prompt, around: Sequence[Prompt]) -> Sentence | None:
    """`around` is what a thin prompt may take its topic from."""
    chain, habits, order = choice.options.chain, choice.habits, choice.options.order
    topic = await Topic.of_prompt(chain, prompt, around, habits)
    reactions = (
        await Reactions.to(chain, prompt, habits, choice.options.rng)
        if prompt.is_short or prompt.asks
        else None
    )
    is_reaction_due = (
        reactions
        and reactions.is_small_talk
        and (reactions.expected or not (topic.is_borrowed and prompt.asks))
    )
    if reactions and is_reaction_due and (sentence := await _small_talk(choice, prompt, reactions)):
        return sentence

    aim = Answer(habits, topic.weights, prompt, reactions.openings if reactions else ())
    leads = await _leads(choice, aim, topic)
    drafts = await choice.drafts(aim, leads, order)
    if sentence := await choice.best(
        aim, drafts, merit=GOOD_WHEN_SHORT if prompt.is_short and not topic.is_borrowed else GOOD
    ):
        return sentence

    reactions = reactions or await Reactions.to(chain, prompt, habits, choice.options.rng)
    if sentence := (
        await choice.phrase(reactions.phrases)
        or await choice.best(aim, drafts, merit=POOR)
        or await choice.phrase(reactions.usual)
        or await choice.best(aim, drafts)
    ):
        return sentence
    drafts += await choice.drafts(aim, leads, 1) if order > 1 else []
    anything = Remark(habits, (), {}, prompt)
    return (
        await choice.best(aim, drafts)
        or await choice.best(aim, drafts, soundness=ROUGH)
        or await remark(choice, anything, may_copy=False)
        or choice.repeat(aim, map(Draft.whole, leads))
        or await remark(choice, anything)
    )


async def _small_talk(choice: Choice, prompt: Prompt, reactions: Reactions) -> Sentence | None:
    """A phrase that people respond with, or else a splice of their responses."""
    if sentence := await choice.phrase(reactions.phrases):
        return sentence
    aim = Answer(choice.habits, reactions.expected, prompt)
    leads = [line for line in reactions.lines if aim.coverage(line.words)][:LEADS]
    if sentence := await choice.best(aim, await choice.drafts(aim, leads, choice.options.order), merit=GOOD):
        return sentence
    # In a young channel, a word or two of someone's is better than no response.
    return await choice.phrase(
        [phrase for phrase in reactions.phrases if len(phrase) < 3 and choice.habits.is_young], 1
    )


async def _leads(choice: Choice, aim: Answer, topic: Topic) -> list[Line]:
    related = [record for _, record in await topic.related(choice.options.chain, RELATED)]
    records = nlargest(
        LEADS,
        within(related, 3 * READ_BYTES),
        key=lambda record: aim.worth(aim.coverage(record.words.split())) - len(record.words) / 300,
    )
    lines = lines_in(within(records, READ_BYTES), choice.habits.vocabulary)
    lines = [line for line in lines if aim.coverage(line.words) and not (line.asks and aim.prompt.asks)]
    aim.expect(lines)
    return lines + [part for line in lines for part in line.parts() if aim.coverage(part.words)]
