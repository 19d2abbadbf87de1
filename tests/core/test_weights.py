"""The features that describe a reply, and their weights. All chat here is made up."""

from dataclasses import replace

import pytest

from backtalk.chain.record import Record, wording_of
from backtalk.speech.candidate import Candidate, Piece, Reading
from backtalk.speech.choosing import WEIGHTS
from backtalk.speech.features import describe
from backtalk.speech.lines import lines_in
from backtalk.speech.request import Cue, Request
from benchmarks import fit
from tests.core.teaching import message, taught
from tests.core.test_answers import exchanges

# For each feature: a prompt, a reply, and one that is worse for that reason.
# `a / b` is a splice at the first two words that `a` and `b` share.
BETTER = {
    "doubtful seam": (
        "",
        "oh dear, the goose bit me / the goose is here",
        "hide the goose / the goose is here",
    ),
    "seam inside a clause": (
        "",
        "well, the goose bit / the goose is here",
        "hide the goose / the goose is in",
    ),
    "opens in mid-thought": ("", "my aunt keeps a goose", "and my aunt keeps a goose"),
    "cut short": ("", "my aunt keeps a zebra", "my aunt keeps this:"),
    "brackets": ("", "my aunt sings well", "my aunt (sings) well"),
    "filler": ("", "my aunt sings", "ok"),
    "long": ("", "my aunt sings", "my aunt keeps a goose and the old baker keeps a violin on the roof"),
    "quotation": ("", "well, the goose bit / the goose is here", "the goose is here"),
    "about itself": ("", "my aunt sings", "the aunt sings"),
    "laugh or emoji": ("", "my aunt sings :)", "my aunt sings"),
    "source exclaims": ("", "my aunt sings!", "my aunt sings"),
    "rare words": ("", "my aunt keeps a zebra", "my aunt keeps a goose"),
    "said lately": ("", "the old baker keeps a violin", "a tired pilot keeps a kettle"),
    "telling words": ("a goose", "my goose sings", "a kettle sings"),
    "source on the topic": (
        "a goose",
        "my aunt sings. The goose does not",
        "my aunt sings. The baker does not",
    ),
    "source is long": ("a goose", "my aunt sings", "my aunt sings. The old baker does not"),
    "source spoke to someone": ("a goose", "ann: my aunt sings", "my aunt sings"),
    "usual opening": ("thanks", "no problem for my aunt", "my aunt has no problem"),
    "expected words": ("thanks", "my aunt has no problem", "my aunt has a goose"),
}
BETTER_READINGS = {
    "likelihood": (("my aunt sings", Reading(-5, 3)), ("my aunt sings", Reading(-20, 3))),
    "lift": (("my aunt sings", Reading(-9, 8)), ("my aunt sings", Reading(-9, 1))),
    "ending": (("my aunt sings", Reading(-9, 3, -1)), ("my aunt sings", Reading(-9, 3, -6))),
    "sense": (("my aunt sings", Reading(-9, 3, -1, 0.2)), ("my aunt sings", Reading(-9, 3, -1, -0.2))),
    "word count": (("my aunt sings in the bath", Reading(-9, 3)), ("my aunt sings", Reading(-9, 3))),
}


@pytest.fixture
async def speaker(store):
    speaker = (await taught(store, *exchanges(*[("thanks", "no problem")] * 12))).speaker
    speaker.said.note(tuple(b"a tired pilot keeps a kettle".split()))
    return speaker


def candidate(text, vocabulary):
    head, *tails = lines_in(
        [Record.of(message(one), wording_of(one), 0) for one in text.split(" / ")], vocabulary
    )
    if " / " not in text:
        return Candidate.of_line(head)
    [tail] = tails
    cut = head.words.index(tail.words[1]) + 1
    return Candidate.of([Piece(head, 0, cut), Piece(tail, 2, len(tail.words))], 2, vocabulary)


def test_every_weight_is_tested():
    assert WEIGHTS.keys() == BETTER.keys() | BETTER_READINGS.keys()


@pytest.mark.parametrize("feature", BETTER)
async def test_a_feature_favours_the_better_reply(speaker, feature):
    prompt, *replies = BETTER[feature]
    request = await Request.to_answer(speaker, Cue(prompt))
    request = request if prompt else replace(request, prompt=None)
    better, worse = (describe(request, candidate(text, request.habits.vocabulary)) for text in replies)
    assert WEIGHTS[feature] * better[feature] > WEIGHTS[feature] * worse[feature]
    assert better.keys() <= WEIGHTS.keys()


@pytest.mark.parametrize("feature", BETTER_READINGS)
async def test_a_feature_of_the_guide_favours_the_better_reading(speaker, feature):
    request = await Request.to_answer(speaker, Cue("hello"))
    better, worse = (
        describe(request, candidate(text, request.habits.vocabulary)._replace(reading=reading))
        for text, reading in BETTER_READINGS[feature]
    )
    assert WEIGHTS[feature] * better[feature] > WEIGHTS[feature] * worse[feature]


def test_the_weights_are_those_that_the_labelled_rows_give():
    assert pytest.approx(fit.fitted(fit.read_rows()), abs=0.0002) == WEIGHTS
