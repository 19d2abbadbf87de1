"""Finding channels and people by what is typed, whatever its case, its accents and its `#` or `@`."""

from backtalk.text.reading import skeleton

PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe"})
"""Unicode does not take these apart into a letter and an accent."""


def searchable(text: str) -> str:
    return text.lower() if text.isascii() else skeleton(text).translate(PLAIN_LETTERS)


class Search:
    def __init__(self, typed: str) -> None:
        self.typed = typed.strip()
        self._terms = [term.lstrip("#@") or term for term in searchable(typed).split()]

    def finds(self, searchable_text: str) -> bool:
        return all(map(searchable_text.__contains__, self._terms))

    def distance(self, id: str, name: str) -> int:
        """0 for the very id, and more for each way in which the match is looser."""
        bare, names = self.typed.lstrip("@"), (id.lstrip("@"), name)
        tests = (
            self.typed == id,
            bare == names[0],
            bare == name,
            bare.casefold() in map(str.casefold, names),
            searchable(bare) in map(searchable, names),
            True,
        )
        return tests.index(True)
