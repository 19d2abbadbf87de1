"""The parts of a text that are neither learned nor said: ways to reach someone, secrets, and links."""

import re
import string
from collections.abc import Iterable

from backtalk.text.addresses import addresses, may_hold_address
from backtalk.text.credentials import SHORTEST, credentials, holds_credentials
from backtalk.text.ip_addresses import public_ip_addresses
from backtalk.text.numbers import FEWEST_DIGITS, private_numbers
from backtalk.text.reading import as_shown
from backtalk.text.tokens import fold

Span = tuple[int, int]

HOLE = "[…]"
"""What is stored where part of a sentence was taken out. No sentence that holds it is said."""

WRAPPERS = dict(zip("<([{“«「（\"'`*_~", ">)]}”»」）\"'`*_~", strict=True))
ASIDES = ("(", "[", "（")
SENTENCE_START = re.compile(r"(?:\A|[\n.!?。！？])[^\w\n]*\Z")
SENTENCE_END = re.compile(r"[^\w\n]*(?:\Z|[\n.!?。！？])")
NEARBY = 20
"""How many marks and spaces may stand between a part and the edge of its sentence."""
SPACED_LETTERS = re.compile(r"[^\W_\u0e00-\U0010ffff]{2}")
FRAGMENT = re.compile(r"[0-9-]{3,}|(?=.*[0-9])[a-z0-9_+/=.-]{20,}")
"""What may be part of a phone or card number, or a key that has lost its capitals."""

PLAIN_WORDS = re.compile(rf"(?: [A-Za-z]{{1,{SHORTEST - 1}}})++ ?")
"""Short words between spaces. They are never part of anything withheld, whatever stands around them."""

# Most messages hold nothing of the kind, and a look at the classes of their bytes shows that at once.
_KEY_BYTES = (string.ascii_letters + string.digits + "_+/.-").encode()
_KEYLIKE = bytes.maketrans(_KEY_BYTES, b"k" * len(_KEY_BYTES))
_KEY = b"k" * SHORTEST
_NO_DIGITS = bytes(range(0x80)).translate(None, string.digits.encode())


def withheld(text: str, *, links: bool) -> list[Span]:
    """Where they are, in order. They may overlap. With `links`, a link that holds no secret is allowed."""
    spans: list[Span] = []
    if may_hold_address(text):
        for start, end, is_link in addresses(text):
            if not (is_link and links) or holds_credentials(text[start:end]):
                spans.append((start, end))
            text = text[:start] + "\0" * (end - start) + text[end:]  # Its ids are not keys or numbers.
    encoded = text.encode("utf-8", "surrogatepass")
    digits = len(encoded.translate(None, _NO_DIGITS))
    if digits and (text.count(".") > 2 or text.count(":") > 1):
        spans += public_ip_addresses(text)
    if encoded.translate(_KEYLIKE).count(_KEY):
        spans += credentials(text)
    if digits >= FEWEST_DIGITS:
        spans += private_numbers(text)
    spans.sort()
    return spans


def shows_withheld(text: str, *, links: bool) -> bool:
    """Whether it holds any, as it is typed or once its markdown is displayed."""
    return any(withheld(form, links=links) for form in {text, as_shown(text)})


def may_show(word: str) -> bool:
    """Whether a stored word may be shown by itself, as in a chart, with no sentence to judge it by."""
    if word.isalpha() and len(word) < SHORTEST:
        return True
    return not (withheld(word, links=False) or FRAGMENT.fullmatch(word) or fold(HOLE) in word)


def without(text: str, spans: Iterable[Span], hole: str = HOLE) -> str:
    """The text without those parts, which are in order, or the brackets and spaces that they leave idle.

    A part leaves a hole, unless it stood in brackets or was a sentence by itself.
    """
    kept, done = "", 0
    for start, end in _joined(text, spans):
        kept += text[done:start]
        done, is_aside = max(done, end), False
        while kept and text[done : done + 1] == WRAPPERS.get(kept[-1]):
            is_aside |= kept.endswith(ASIDES)
            kept, done = _unlabelled(kept[:-1]) if kept.endswith("](") else kept[:-1], done + 1
        following = text[done : done + 1]
        is_apart = SENTENCE_START.search(kept[-NEARBY:]) and SENTENCE_END.match(text, done, done + NEARBY)
        if hole and not (is_aside or is_apart):
            kept += hole
        elif following in " \n,.;:!?)。、":
            kept = kept.removesuffix(" ")
        elif SPACED_LETTERS.fullmatch(kept[-1:] + following):
            kept += " "
    return (kept + text[done:]).strip()


def _joined(text: str, spans: Iterable[Span]) -> list[Span]:
    """Parts that overlap, or have only spaces between them, as one."""
    joined: list[Span] = []
    for start, end in spans:
        if joined and not text[joined[-1][1] : start].strip(" "):
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return joined


def _unlabelled(text: str) -> str:
    """Text that ends in the `[label]` of a markdown link, without those brackets."""
    before, bracket, label = text[:-1].rpartition("[")
    return before.removesuffix("!") + label if bracket else text
