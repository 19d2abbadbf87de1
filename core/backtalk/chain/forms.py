"""From a typed word to the forms of it that a chain knows."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import islice, product
from operator import eq

from backtalk.chain import searching, usage
from backtalk.chain.chain import Chain

SHORTEST_MISSPELT = 5
LONGEST_WORD = 30
LONGEST_ENDING, SHORTEST_STEM = 3, 3
ENDINGS, INFLECTED = 12, 3
LETTERS, LETTERS_READ = 40, 30_000
MOST_ACCENTED = 2_000


async def nearest(chain: Chain, typed: bytes) -> list[bytes]:
    """Known forms of a word, nearest first: with other marks, in a compound, inflected, or misspelt."""
    word = typed.decode()
    bare = _bare(word)
    if not len(bare.encode()) > 2 or len(word) > LONGEST_WORD:
        return []
    similar = await searching.words_spelled_with(chain, "".join(filter(bare.__contains__, word)) or bare)
    letters = Counter("".join(await searching.some_fields(chain, "words"))[:LETTERS_READ])
    guesses = {bare, *_parts(word), *_stems(word), *islice(_accented(bare, letters), MOST_ACCENTED)}
    if len(word) >= SHORTEST_MISSPELT:
        guesses.update(_slips(word, [letter for letter, _ in letters.most_common(LETTERS)]))
    distances = {form.encode(): _distance(bare, _bare(form)) for form in similar}
    distances = {form: distance for form, distance in distances.items() if distance < 3}
    distances |= {form.encode(): _distance(bare, _bare(form)) for form in guesses}
    known = await usage.of_words(chain, list(distances), pages=0)
    return sorted(known, key=lambda form: (distances[form], -known[form].count, form))


async def known_forms(chain: Chain, words: Iterable[bytes], endings: Sequence[bytes]) -> dict[bytes, bytes]:
    """For each of the longest words, itself if it is known, or else a known form with another ending."""
    guesses = {
        word: {
            stem + ending
            for stem in map(word.removesuffix, (b"", *endings))
            for ending in (b"", *endings)
            if len(stem) >= SHORTEST_STEM
        }
        for word in nlargest(
            INFLECTED, sorted({word for word in words if len(word) <= LONGEST_WORD}), key=len
        )
    }
    known = await usage.of_words(chain, sorted(set().union(*guesses.values())), pages=0)
    return {
        word: max(found, key=lambda form: (form == word, sum(map(eq, form, word)), known[form].count))
        for word, forms in guesses.items()
        if (found := sorted(forms & known.keys()))
    }


def usual_endings(words: Iterable[bytes]) -> list[bytes]:
    """The endings that most often make one of these words into another, as "s" and "ing" do."""
    forms, spelled = defaultdict(set), list(map(bytes.decode, words))
    starts = Counter([word[: SHORTEST_STEM + 1] for word in spelled])
    for word in [word for word in spelled if starts[word[: SHORTEST_STEM + 1]] > 1]:  # Others share no stem.
        for cut in range(min(len(word) - SHORTEST_STEM - 1, LONGEST_ENDING) + 1):
            forms[word[: len(word) - cut]].add(word[len(word) - cut :])
    varied = [endings for endings in forms.values() if len({ending[:1] for ending in endings}) > 1]
    usual = Counter(one for endings in varied for one in sorted(endings) if one.isalpha()).most_common(
        ENDINGS
    )
    return [ending.encode() for ending, count in usual if count > 2 + usual[0][1] / 10]


def _bare(word: str) -> str:
    """A word without its accents and vowel marks."""
    letters = [letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter)]
    return unicodedata.normalize("NFC", "".join(letters))


def _distance(word: str, other: str) -> int:
    if word == other:
        return 0
    if word in _parts(other) or other in _parts(word):
        return 1
    return 2 if word in _stems(other) or other in _stems(word) else 3


def _parts(word: str) -> list[str]:
    return [part for part in re.split(r"['./:_&+=@-]", word) if len(part.encode()) > 2]


def _stems(word: str) -> list[str]:
    stems = (word[:-cut] for cut in range(1, LONGEST_ENDING + 1))
    return [stem for stem in stems if len(stem.encode()) > 2 and len(stem) >= 0.6 * len(word)]


def _accented(bare: str, letters: Iterable[str]) -> Iterator[str]:
    forms = defaultdict(list)
    for letter in letters:
        forms[_bare(letter)].append(letter)
    return map("".join, product(*[forms[letter] or letter for letter in bare]))


def _slips(word: str, letters: Iterable[str]) -> Iterator[str]:
    """Whatever is one keystroke away."""
    for at in range(len(word) + 1):
        start, rest = word[:at], word[at:]
        yield start + rest[1:]
        yield start + rest[1:2] + rest[:1] + rest[2:]
        for letter in letters:
            yield start + letter + rest
            yield start + letter + rest[1:]
