"""The `Markdown` type, which keeps a plugin's markup apart from the values that are put into it."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from string import Formatter
from typing import Self

from backtalk.markdown.rendering import Renderer
from backtalk.markdown.tree import Node, Part, parse

QUICK_TO_PARSE = 2_000
"""In characters. Longer Markdown could hold the event loop for over 20 ms."""


class Markdown:
    """Formatted text, such as `Markdown("**{}** wins").format(name)`.

    Whatever is put in with `format`, `join` or `+` stays literal text, unless it is `Markdown` too.
    `str()` gives it as plain text.
    """

    def __init__(self, source: str = "") -> None:
        self._parts = _parts_of(source) if isinstance(source, Markdown) else (Part(source, is_markup=True),)

    def format(self, *values: object, **named: object) -> Self:
        """Fill in the `{}` fields, as `str.format` does."""
        parts: list[Part] = []
        positions = count()
        for part in self._parts:
            parts += _filled(part.text, positions, values, named) if part.is_markup else [part]
        return self._of(parts)

    def join(self, items: Iterable[object]) -> Self:
        parts = [part for item in items for part in (*self._parts, *_parts_of(item))]
        return self._of(parts[len(self._parts) :])

    def render(self, renderer: Renderer) -> str:
        return renderer.blocks(self._tree)

    def __add__(self, other: "str | Markdown") -> Self:
        return self._of(self._parts + _added(other))

    def __radd__(self, other: str) -> Self:
        return self._of(_added(other) + self._parts)

    def __bool__(self) -> bool:
        return any(part.text for part in self._parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Markdown) and self._tree == other._tree

    def __hash__(self) -> int:
        return hash(self._tree)

    def __str__(self) -> str:
        return self.render(Renderer())

    def __repr__(self) -> str:
        return f"<Markdown {str(self)!r}>"

    @cached_property
    def _tree(self) -> tuple[Node, ...]:
        return parse(self._parts)

    @classmethod
    def _of(cls, parts: Iterable[Part]) -> Self:
        markdown = cls()
        markdown._parts = tuple(parts)
        return markdown


async def plain_text(markdown: Markdown) -> str:
    """The same as `str()`, but a long text is parsed in a thread, so that other channels go on."""
    if sum([len(part.text) for part in markdown._parts]) > QUICK_TO_PARSE:
        markdown._tree = await asyncio.to_thread(parse, markdown._parts)
    return str(markdown)


def _filled(
    markup: str, positions: Iterator[int], values: Sequence[object], named: Mapping[str, object]
) -> Iterator[Part]:
    """Some markup, cut at its fields, with a value for each. Unnamed fields take the next `positions`."""
    formatter = Formatter()
    for before, field, spec, conversion in formatter.parse(markup):
        yield Part(before, is_markup=True)
        if field is not None:
            name = f"{next(positions)}{field}" if field[:1] in ("", ".", "[") else field
            value = formatter.convert_field(formatter.get_field(name, values, named)[0], conversion)
            if spec and "{" in spec:  # As in `{:>{width}}`.
                spec = "".join(part.text for part in _filled(spec, positions, values, named))
            yield from _parts_of(format(value, spec) if spec else value)


def _parts_of(value: object) -> tuple[Part, ...]:
    return value._parts if isinstance(value, Markdown) else (Part(format(value), is_markup=False),)


def _added(value: object) -> tuple[Part, ...]:
    """Adding a bare line break begins a line of markup, on which a list can start."""
    return tuple(Part(text, is_markup or not text.strip("\n")) for text, is_markup in _parts_of(value))
