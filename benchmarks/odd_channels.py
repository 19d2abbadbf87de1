"""Made-up channels that are within every limit, and as awkward as they can be."""

from collections.abc import Callable, Iterator
from itertools import product
from random import Random
from string import ascii_lowercase
from typing import NamedTuple

LONGEST = 4_000
HAN = [chr(code) for code in range(0x4E00, 0x4E00 + 3_000)]
DISTINCT = "".join(map(chr, range(0x4E00, 0x4E00 + LONGEST)))
ACCENTS = "a" + "\u0301\u0323" * 1_990
EMOJI = [chr(code) for code in range(0x1F400, 0x1F4F0)]
SHORT_WORDS = ["".join(letters) + " " for letters in product(ascii_lowercase, repeat=2)]
PIECES = [
    *" \n.,!?:;-_/\\@#*`|~<>()[]\"'1aA。ー猫ﷺǆİ🙂\u0301\u200d",
    *("a ", "1 ", "a.", ". ", "a\n", "ha ", "www.", "http://", ".com ", ":a:", "**", "||", "+1", "backtalk "),
]


class OddChannel(NamedTuple):
    name: str
    size: int
    text: Callable[[Random], str]
    authors: int = 1
    names: Callable[[Random], str] = lambda _: ""


def drawn(pieces: list[str], length: int = LONGEST) -> Callable[[Random], str]:
    return lambda rng: "".join(rng.choices(pieces, k=length))[:length].strip()


KNOWN = (
    OddChannel("2,000 messages of 140 Chinese characters", 2_000, drawn(HAN, 140)),
    OddChannel("100 of 4,000, with commas only", 100, drawn(HAN + ["，"] * 200)),
    OddChannel("200 of 4,000, punctuated", 200, drawn(HAN + ["，", "。"] * 150)),
    OddChannel("3,000 of 4,000, by 300 people", 3_000, drawn(HAN), authors=300),
    OddChannel('2,000 of "ha" 1,333 times', 2_000, drawn(["ha "])),
    OddChannel("50,000 authors", 50_000, drawn(SHORT_WORDS, 20), authors=50_000),
    OddChannel("5,000 with names that unfold", 5_000, drawn(SHORT_WORDS, 20), 5_000, drawn(["ﷺ", "ﷻ"], 32)),
    OddChannel("1,007 copies of 4,000 different characters", 1_007, lambda _: DISTINCT, authors=100),
    OddChannel("300 of 1,333 short words", 300, drawn(SHORT_WORDS)),
    OddChannel("300 of 2,000 lines", 300, drawn([f"{letter}\n" for letter in ascii_lowercase])),
    OddChannel("2,000 of one long word", 2_000, drawn(list(ascii_lowercase))),
    OddChannel("1,000 of one long word that unfolds", 1_000, drawn(["ﷺ", "ﷻ"], 900)),
    OddChannel("200 of 4,000 emoji", 200, drawn(EMOJI)),
    OddChannel("200 of 900 ligatures that unfold", 200, drawn(["ﷺ ", "ﷻ "], 1_800)),
)

ENTRIES: tuple[Callable[[Random], str], ...] = (
    drawn(HAN, 100),
    drawn(SHORT_WORDS[:12], 24),
    lambda rng: f"*aaa{drawn(list(ascii_lowercase), rng.randrange(1, 90))(rng)}*",
)
"""Each makes the entries of an awkward list of blocked words."""


def generated(count: int, rng: Random) -> Iterator[OddChannel]:
    """Channels that each repeat a few pieces that the tokenizer or the cleaning treats specially."""
    for _ in range(count):
        pieces = rng.sample(PIECES, rng.randrange(1, 5))
        yield OddChannel(ascii(pieces).replace("|", r"\|"), 40, drawn(pieces))
