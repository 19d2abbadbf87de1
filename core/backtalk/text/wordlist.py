"""Finding listed words in text, however they are written, and even inside `foo's` or `foo/bar`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import filterfalse, islice

from backtalk.text.cleaning import LONGEST_MESSAGE, printable
from backtalk.text.entries import Entry, Trace, listed_form, run_together
from backtalk.text.reading import atoms, readings
from backtalk.text.tokens import fold_words, split

__all__ = ["MASK", "WordList", "listed_form", "plain_form", "word_list", "words_of"]

MASK = "▇▇▇"
FEW = 4
"""So many entries are quicker to try than to look up."""
HEAD, STEM = 3, 8
"""By how many of its first letters the stem of a wildcard is looked up, and then told from others."""
CHOICES = 6
"""An entry is filed under the rarest of its first few atoms."""


def plain_form(text: str) -> str:
    """Typed words as the chain holds them: folded, and without the punctuation around them."""
    is_one_word = text.isascii() and text.isalnum()  # As most names are.
    return fold_words([text] if is_one_word else split(text)[0])


def words_of(text: str) -> list[bytes]:
    """A text's words as a chain holds them."""
    return plain_form(" ".join(printable(text[:LONGEST_MESSAGE]).split())).encode().split()


class WordList:
    """Entries in their `listed_form`. Nothing is prepared until it is needed, as most lists lie idle."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self.words = frozenset(entries)

    def __reduce__(self) -> tuple[Callable[[frozenset[str]], "WordList"], tuple[frozenset[str]]]:
        """Pickle only the entries, so that another process prepares them once, however often they come."""
        return word_list, (self.words,)

    def found_in(self, text: str) -> bool:
        if self.words:
            for reading in readings(text):
                for entry in self._entries if len(self.words) <= FEW else self._index.candidates(reading):
                    if entry.found_in(reading):
                        return True
        return False

    def mask(self, text: str) -> str:
        """The text, unless it holds a listed word."""
        return MASK if self.found_in(text) else text

    def traces_among(self, words: Sequence[str]) -> set[str]:
        """Of some stored words, one of each message that holds an entry, unless `needs_every_message`."""
        # ASCII is far quicker to search by itself.
        kinds = list(filter(str.isascii, words)), list(filterfalse(str.isascii, words))
        return {word for trace in self._traces if trace for kind in kinds for word in trace.among(kind)}

    @property
    def needs_every_message(self) -> bool:
        return None in self._traces

    @cached_property
    def _entries(self) -> list[Entry]:
        return [entry for entry in map(Entry, self.words) if entry.words]

    @cached_property
    def _traces(self) -> list[Trace | None]:
        return [entry.trace() for entry in self._entries]

    @cached_property
    def _index(self) -> "Index":
        return Index(self._entries)


@lru_cache(maxsize=256)
def word_list(words: frozenset[str]) -> WordList:
    """The list of some entries. A server's channels mostly have the same ones, and so share it."""
    return WordList(words)


class Index:
    """Entries, each filed under one thing that a match must hold, so that a text meets only a few of them."""

    def __init__(self, entries: list[Entry]) -> None:
        self._by_atom: dict[str, list[Entry]] = defaultdict(list)
        self._by_stem: dict[str, list[Entry]] = defaultdict(list)
        self._stem_lengths: dict[str, set[int]] = defaultdict(set)
        choices = {entry: list(islice(entry.atoms(), CHOICES)) for entry in entries}
        uses = Counter(atom.text for some in choices.values() for atom in some)
        for entry, some in choices.items():
            text, open_start, open_end = min(some, key=lambda atom: (uses[atom.text], -len(atom.text)))
            if open_start or open_end:
                self._by_stem[text[:STEM]].append(entry)
                self._stem_lengths[text[:HEAD]].add(len(text[:STEM]))
            else:
                self._by_atom[text].append(entry)
        self._head_lengths = set(map(len, self._stem_lengths))

    def candidates(self, reading: str) -> list[Entry]:
        """Few of them fail to match, which matters since each one's pattern must be compiled."""
        filed = list(self._filed_under_parts_of(reading))
        letters = run_together(reading) if filed else ""
        return [entry for entry in filed if entry.may_be_in(letters)]

    def _filed_under_parts_of(self, reading: str) -> Iterator[Entry]:
        for atom in self._by_atom.keys() & atoms(reading):
            yield from self._by_atom[atom]
        if self._by_stem:
            stems = {
                reading[at : at + length]
                for head in self._head_lengths
                for at in range(len(reading))
                for length in self._stem_lengths.get(reading[at : at + head], ())
            }
            for stem in self._by_stem.keys() & stems:
                yield from self._by_stem[stem]
