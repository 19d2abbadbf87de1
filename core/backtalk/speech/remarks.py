"""Saying something unprompted, or something that holds a seed."""

from backtalk.speech.aim import Remark
from backtalk.speech.choice import SOUND, Choice
from backtalk.speech.draft import Draft
from backtalk.speech.lines import Line, lines_in
from backtalk.speech.sentence import Sentence

TRIES = (0.93, 0.93, 0.9, 0.9, SOUND)
"""The soundness that each try asks for. Each reads other messages."""
LEADS, SEEDED_LEADS = 3, 24
SEEDS_TRIED = 3


async def remark(choice: Choice, aim: Remark, *, may_copy: bool = True) -> Sentence | None:
    """A sound splice. In a young channel, one at a single word, or a doubtful one, or else a copy."""
    leads: list[Line] = []
    drafts: list[Draft] = []
    for soundness in TRIES[::2] if aim.weights else TRIES:
        some = await _leads(choice, aim)
        leads += some
        drafts += await choice.drafts(aim, some, choice.options.order)
        if sentence := await choice.best(aim, drafts, soundness=soundness):
            return sentence
    aim.needs_tried, aim.draws = 40, 300
    for order in range(choice.options.order, 0, -1):
        drafts += await choice.drafts(aim, leads[-60:], order)
        if sentence := await choice.best(aim, drafts):
            return sentence
    if (sentence := await choice.best(aim, drafts, soundness=0)) or not may_copy:
        return sentence
    copy = choice.repeat(aim, [*map(Draft.whole, leads), *drafts])
    return copy or await choice.any_walk(aim.phrase or tuple(aim.weights)[:1])


async def _leads(choice: Choice, aim: Remark) -> list[Line]:
    phrases = (
        [aim.phrase] if aim.phrase or not aim.weights else [(word,) for word in aim.weights][:SEEDS_TRIED]
    )
    count = SEEDED_LEADS // len(phrases) if aim.weights else LEADS
    records = [record for phrase in phrases for record in await choice.material.sample(phrase, count)]
    return lines_in(dict.fromkeys(records), choice.habits.vocabulary)
