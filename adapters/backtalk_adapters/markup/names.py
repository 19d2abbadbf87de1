"""People's names, as they stand in a message's text."""

import re

from backtalk.text.numbers import DIGIT_ROW

UNKNOWN = "someone"

_LONGEST = 100
_MARKS = re.compile(r"[<>@`]|\|{2,}")
_LEADING_SIGNS = " !#$%&*+,-./:;=?\\^|~"
_PHONE_NUMBER = re.compile(rf"\+?\(?{DIGIT_ROW.pattern}")
_ADDRESSEES = re.compile(r"^(?:@\w++(?:@[\w.-]++)?\s+)++")
_HANDLE = re.compile(r"(?<![\w/])@(\w++)(?:@[\w-]++(?:\.[\w-]++)++)?")


def without_phone_numbers(name: str) -> str:
    return _PHONE_NUMBER.sub("", name)


def without_handles(post: str) -> str:
    """A microblog's post without the handles that open a reply, and with the others as bare names."""
    return _HANDLE.sub(lambda handle: plain_name(handle[1]), _ADDRESSEES.sub("", post))


def plain_name(name: str) -> str:
    """A name that cannot act as markup. People choose their own, so one could be `!optout` or `<@1>`."""
    name = without_phone_numbers(name)[:_LONGEST]
    return " ".join(_MARKS.sub(" ", name).split()).lstrip(_LEADING_SIGNS) or UNKNOWN
