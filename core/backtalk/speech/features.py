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
"""A word that tells this much is about something."""


def describe(request: Request, candidate: Candidate) -> Features:
    """A feature that does not apply is left out, and counts as 0."""
    habits, vocabulary = request.habits, request.habits.vocabulary
    words, pieces, gaps, openings = candidate.words, candidate.pieces, candidate.gaps, candidate.openings
    hashes, runs, last = list(map(hash, words)), memory.runs(words), pieces[-1]
    reading = candidate.reading
    features: Features = {
        "opens in mid-thought": any(words[at] in LEANING for at in openings),
        "ends on a common word": len(words) > FILLER and hashes[-1] in vocabulary.letters,
        "cut short": gaps[-1] == COLON or (hashes[-1] in vocabulary.dangling and len(words) > 1),
        "out of context": any(piece.line.is_excerpt for piece in pieces),
        "filler": len(words) <= FILLER,
        "quotation": not last.start and last.end > FILLER,
        "lively": "!" in last.line.record.gaps
        or hashes[-1] in vocabulary.interjections
        or not words[-1].decode()[0].isalnum(),
        "rare words": log1p(len(set(hashes) - vocabulary.shares.keys())),
        "said lately": len(request.said_lately.intersection(runs)) / len(runs),
    }
    if reading:
        features |= {
            "likely": reading.likelihood / (len(words) + 1),
            "apt": reading.lift / (len(words) + 1),
            "substance": log(len(words)),
        }
    else:  # These guess at what a model can tell.
        features |= {
            "doubtful seam": -log(candidate.soundness),
            "seam inside a clause": sum([_is_inside(head, tail) for head, tail in pairwise(pieces)]),
            "long": max(log(len(words) / habits.length) + 0.5, 0),
            "two sentences": len(openings) > 1,
            "question": candidate.asks,
        }
    distinct, shares, responses = set(words), request.shares, request.responses
    on_topic = distinct & shares.keys()
    if shares or request.prompt:
        others = distinct - on_topic - responses.words.keys()
        features |= {
            "share of the topic": sum([shares[word] for word in on_topic]),
            "telling words": log1p(sum([request.topic[word] for word in on_topic])),
            "other subjects": 0 if reading else sum([habits.telling(word) >= SUBJECT for word in others]),
        }
    if request.prompt:
        first = words[: openings[-1]]
        starts = [words[: end + 1] for end in range(OPENING_WORDS)]
        features |= {
            "idle first sentence": len(first) > FILLER and on_topic.isdisjoint(first),
            "usual opening": log1p(max([responses.openings.get(start, 0) for start in starts])),
            "expected words": log1p(sum([responses.words.get(word, 0) for word in distinct])),
            "yes or no": responses.is_yes_or_no and words[0] in YES_AND_NO,
        }
    return features


def _is_inside(head: Piece, tail: Piece) -> bool:
    """Whether two pieces meet at a state that is not the start of a clause in both, and share no more."""
    before = [
        (line.words[at - 3], line.gaps[at - 3]) if at > 2 else (b"", STOP)
        for line, at in ((head.line, head.end), (tail.line, tail.start))
    ]
    (ours, our_gap), (theirs, their_gap) = before
    return bool(tail.start) and PLAIN in (our_gap, their_gap) and ours != theirs
