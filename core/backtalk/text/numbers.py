"""Finding phone numbers and card numbers among dates, prices, versions and counts."""

import re
from collections.abc import Iterator

FEWEST_DIGITS = 7
LOOKALIKES = str.maketrans(
    {chr(zero + digit): str(digit) for zero in map(ord, "０٠۰०") for digit in range(10)}
    | dict.fromkeys("‐‑‒–−－ー", "-")
    | dict.fromkeys("\xa0\u2009\u202f\u3000", " ")
    | {"＋": "+", "（": "(", "）": ")"}
)
_BEFORE = r"(?<![A-Za-z0-9_$€£¥#+])(?<!\d[.:-])(?:(?<!\d[,/])|(?<=\d{4}[,/]))"
_AFTER = r"(?![A-Za-z0-9_%>]|[.:-]\d|[,/]\d\d?\b)"
"""No part of a longer number, a price or an id, though it may be one of a list."""
_OPENING = r"(?:\((?=\+?[0-9 ]{1,6}\)))?"
DATE = r"(?:\d\d?[./-]\d\d?[./-](?:\d\d){1,2}|\d{4}[./-]\d\d[./-]\d\d)(?![./-]?\d)"
DIGIT = re.compile(r"\d")
DIGIT_ROW = re.compile(
    rf"\d(?:[\s()./\u200e\u200f\u202a-\u202e\u2010-\u2015-]{{0,3}}+\d){{{FEWEST_DIGITS - 1},}}+"
)
"""Enough digits for a phone number, in any script, with the punctuation and direction marks that phones put
among them. The ids of imported messages are made without such rows, so a change would import those again."""

# It only looks ahead, since a card may start inside a row of numbers that is not one.
CARD = re.compile(
    rf"{_BEFORE}(?=([2-6]\d{{3}}([ .-]?)(?:(?:\d{{4}}\2){{2}}\d{{4}}|\d{{6}}\2\d{{4,5}})){_AFTER})"
)
PHONE_SHAPES = (
    _OPENING + r"\+ ?[1-9](?:[ ().-]{0,3}\d){7,14}",  # +44 20 7946 0958
    _OPENING + r"00?[1-9](?:[ ()/.-]{0,3}\d){7,12}",  # 020 7946 0958
    r"(?:[178][ .-]?)?\(\d{2,4}\)[ -]?\d{3,5}[ .-]?\d\d[ -]?\d\d",  # (555) 010-0199
    r"(?:[178][ .-]?)?[1-9]\d\d[ .-]\d{3}[ .-]\d\d-?\d\d",  # 555-010-0199
    r"1[3-9]\d[ -]\d{4}[ -]\d{4}",  # 138 0013 8000
    r"[6-9]\d{4}[ -]\d{5}",  # 98765 43210
    r"[2-9]\d\d-(?![1-9]\d[05]0|1024|2048|4096)\d{4}",  # 555-0199, but not 500-1000
)
PHONE = re.compile(rf"{_BEFORE}(?!{DATE})(?:{'|'.join(PHONE_SHAPES)})(?:x\d{{1,5}})?{_AFTER}")
ANNOUNCED_PHONE = re.compile(
    r"(?:\b(?:call|text|ring|dial|(?:tele)?phone|t[eé]l|tel[eé]fon[eo]?|fax|cell|mobile|sms|whatsapp"
    rf"|my number|reach me|тел|телефон)\b|電話|电话|手机|전화|[☎📞])[^0-9\n]{{0,16}}?{_BEFORE}(?!{DATE})"
    rf"([0-9]{{2}}(?:[ -]?[0-9]){{5,11}}){_AFTER}",
    re.IGNORECASE,
)
"""Digits in no telling shape are a phone number if the words before them say so."""


def private_numbers(text: str) -> Iterator[tuple[int, int]]:
    if not text.isascii() and DIGIT.search(text):
        text = text.translate(LOOKALIKES)
    if not DIGIT_ROW.search(text):
        return
    yield from (match.span(1) for match in CARD.finditer(text) if _checks_out(match[1]))
    yield from (match.span() for match in PHONE.finditer(text))
    yield from (match.span(1) for match in ANNOUNCED_PHONE.finditer(text))


def _checks_out(card: str) -> bool:
    """Luhn's test, which every card passes and nine other numbers in ten fail."""
    digits = [int(digit) for digit in reversed(card) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
