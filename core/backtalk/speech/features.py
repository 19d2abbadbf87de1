"""The third step: describing a candidate by named features. `weights.json` says what each is worth."""

from itertools import pairwise
from math import log, log1p

from backtalk.speech import memory
from backtalk.speech.candidate import Candidate, Piece
from backtalk.speech.lines import COLON, PLAIN, STOP
from backtalk.speech.request import Request
from backtalk.speech.responses import OPENING_WORDS
from backtalk.speech.vocabulary import LEANING, YES_AND_NO

Features = dict[str, float]

FILLER = 2
"""The most words in a reply such as "ok" or "oh nice"."""
SUBJECT = 1
"""A word whose `telling` is at least this names a subject."""


def describe(request: Request, candidate: Candidate) -> Features:
    """A candidate's features, by name. One that does not apply is left out, and counts as 0."""
    vocabulary, words = request.habits.vocabulary, candidate.words
    runs, last, line = memory.runs(words), words[-1], candidate.pieces[-1].line
    rare = log1p(len(set(map(hash, words)) - vocabulary.frequencies.keys()))
    features: Features = {
        "filler": len(words) <= FILLER,
        "ends on a common word": len(words) > FILLER and hash(last) in vocabulary.letters,
        "cut short": (len(words) > 1 and hash(last) in vocabulary.dangling) or line.gaps[-1] == COLON,
        "lively": "!" in line.record.gaps
        or hash(last) in vocabulary.interjections
        or not last.decode()[0].isalnum(),
        "said lately": len(request.said_lately.intersection(runs)) / len(runs),
        "telling words": log1p(sum([request.topic[word] for word in request.topic.keys() & words])),
    }
    if reading := candidate.reading:  # The model can tell what the other features only guess at.
        return features | {
            "likely": reading.likelihood / (len(words) + 1),
            "apt": reading.lift / (len(words) + 1),
            "finished": reading.ending,
            "the channel's own words": rare,
        }
    features |= _form(request, candidate) | {"rare words": rare}
    return features | _relevance(request, candidate) if request.topic or request.prompt else features


def _form(request: Request, candidate: Candidate) -> Features:
    words, pieces, openings, last = (
        candidate.words,
        candidate.pieces,
        candidate.openings,
        candidate.pieces[-1],
    )
    return {
        "doubtful seam": -log(candidate.soundness),
        "seam inside a clause": sum([_is_inside(head, tail) for head, tail in pairwise(pieces)]),
        "opens in mid-thought": any(words[at] in LEANING for at in openings),
        "out of context": any(piece.line.is_excerpt for piece in pieces),
        "long": max(log(len(words) / request.habits.length) + 0.5, 0),
        "two sentences": len(openings) > 1,
        "quotation": not last.start and last.end > FILLER,
        "question": candidate.asks,
    }


def _relevance(request: Request, candidate: Candidate) -> Features:
    words, shares, responses = candidate.words, request.shares, request.responses
    familiar = request.habits.vocabulary.frequencies
    on_topic, expected, first = (
        shares.keys() & words,
        responses.words.keys() & words,
        words[: candidate.openings[-1]],
    )
    return {
        "bland": all(hash(word) in familiar and request.topic.get(word, 0) < SUBJECT for word in words),
        "share of the topic": sum([shares[word] for word in on_topic]),
        "other subjects": sum(
            [request.habits.telling(word) >= SUBJECT for word in {*words} - on_topic - expected]
        ),
        "idle first sentence": len(first) > FILLER and on_topic.isdisjoint(first),
        "usual opening": log1p(
            max([responses.openings.get(words[: at + 1], 0) for at in range(OPENING_WORDS)])
        ),
        "expected words": log1p(sum([responses.words[word] for word in expected])),
        "yes or no": responses.is_yes_or_no and words[0] in YES_AND_NO,
    }


def _is_inside(head: Piece, tail: Piece) -> bool:
    """Whether a seam lies inside a clause of either line, and the lines share only the state."""
    before = [
        (line.words[at - 3], line.gaps[at - 3]) if at > 2 else (b"", STOP)
        for line, at in ((head.line, head.end), (tail.line, tail.start))
    ]
    (ours, our_gap), (theirs, their_gap) = before
    return bool(tail.start) and PLAIN in (our_gap, their_gap) and ours != theirs
