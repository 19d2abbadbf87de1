"""Where a sentence holds its seed, or what stands in for it."""

from difflib import get_close_matches
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from backtalk.text.reading import skeleton
from backtalk.text.tokens import fold_words, split
from backtalk.text.wordlist import plain_form
from backtalk_bots.web.masking import Piece


class Marked(NamedTuple):
    pieces: list[Piece]
    is_exact: bool
    """Whether the sentence holds the whole seed. If not, its words or their nearest forms are marked."""


def marked(sentence: str, seed: str) -> Marked:
    written, gaps = split(sentence)
    words, wanted = fold_words(written).split(), plain_form(seed).split()
    starts = [at for at in range(len(words)) if words[at : at + len(wanted)] == wanted]
    # Gaps and words take turns, so the word at a place is the part at twice that place and one.
    parts = [part for pair in zip(gaps, [*written, ""], strict=True) for part in pair]
    if starts:
        places = {place for at in starts for place in range(2 * at + 1, 2 * (at + len(wanted)))}
    else:
        bare = list(map(skeleton, words))
        nearest = {form for word in wanted for form in get_close_matches(skeleton(word), bare, 1, cutoff=0.5)}
        places = {2 * at + 1 for at, word in enumerate(bare) if word in nearest}
    runs = groupby(((part, place in places) for place, part in enumerate(parts)), itemgetter(1))
    pieces = [("".join(part for part, _ in run), is_marked) for is_marked, run in runs]
    return Marked(pieces, bool(starts) or not wanted)
