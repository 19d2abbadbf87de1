"""The third step: describing a candidate by named features. `weights.json` says what each is worth."""

from itertools import pairwise
from math import log, log1p

from backtalk.speech import memory
from backtalk.speech.candidate import Candidate, Piece
from backtalk.speech.lines import BRACKET, COLON, PLAIN, STOP
from backtalk.speech.request import Request
from backtalk.speech.responses import OPENING_WORDS
from backtalk.speech.vocabulary import FIRST_PERSON, LAUGHS, LEANING

Features = dict[str, float]

FILLER = 2
"""The most words in a reply such as "ok" or "oh nice"."""
USUAL_BYTES = 60
"""About how long a message is."""


def describe(request: Request, candidate: Candidate) -> Features:
    """A candidate's features, by name. One that does not apply is left out, and counts as 0."""
    words, runs = candidate.words, memory.runs(candidate.words)
    features: Features = {
        "filler": len(words) <= FILLER,
        "said lately": len(request.said_lately.intersection(runs)) / len(runs),
        "telling words": log1p(sum([request.topic[word] for word in request.topic.keys() & words])),
        "rare words": log1p(len(set(map(hash, words)) - request.habits.vocabulary.frequencies.keys())),
    }
    if reading := candidate.reading:  # The model can tell what the other features only guess at.
        return features | reading._asdict() | {"word count": log(len(words))}
    features |= _form(request, candidate)
    return features | _response(request, candidate) if request.prompt else features


def _form(request: Request, candidate: Candidate) -> Features:
    vocabulary, words, pieces = request.habits.vocabulary, candidate.words, candidate.pieces
    last, ending = words[-1], pieces[-1].line
    return {
        "doubtful seam": -log(candidate.soundness),
        "seam inside a clause": sum([_is_inside(*two, request.options.order) for two in pairwise(pieces)]),
        "opens in mid-thought": words[0] in LEANING,
        "cut short": (len(words) > 1 and hash(last) in vocabulary.dangling) or ending.gaps[-1] == COLON,
        "brackets": any(BRACKET in line.gaps[start:end] for line, start, end in pieces),
        "long": max(log(len(words) / request.habits.length) + 0.5, 0),
        "quotation": len(pieces) == 1 and len(words) > FILLER,
        "about itself": not FIRST_PERSON.isdisjoint(words),
        "laugh or emoji": not (LAUGHS.isdisjoint(words) and last.decode()[0].isalnum()),
        "source exclaims": "!" in ending.record.gaps,
    }


def _response(request: Request, candidate: Candidate) -> Features:
    """The features of an answer. Its source is the message that its last words come from."""
    words, responses = candidate.words, request.responses
    openings = [responses.openings.get(words[: at + 1], 0) for at in range(OPENING_WORDS)]
    source, topic = candidate.pieces[-1].line, request.topic
    shared = topic.keys() & source.record.words.split()
    return {
        "source on the topic": sum([topic[word] for word in shared]) / (sum(topic.values()) or 1),
        "source is long": log(len(source.record.words) / USUAL_BYTES),
        "source spoke to someone": bool(source.addressed),
        "usual opening": log1p(max(openings)),
        "expected words": log1p(sum([responses.words[word] for word in responses.words.keys() & words])),
    }


def _is_inside(head: Piece, tail: Piece, order: int) -> bool:
    """Whether a seam lies inside a clause of either line, and the lines share only the state."""
    (ours, our_gap), (theirs, their_gap) = [
        (line.words[at - order - 1], line.gaps[at - order - 1]) if at > order else (b"", STOP)
        for line, at in ((head.line, head.end), (tail.line, tail.start))
    ]
    return PLAIN in (our_gap, their_gap) and ours != theirs
