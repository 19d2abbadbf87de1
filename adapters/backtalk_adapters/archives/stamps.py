"""Telling a log from prose by the times that are stamped on its messages, in any language."""

import re

_CLOCK = r"(?<!\d)(?:[01]?\d|2[0-3])(?::|\s?h\s?)[0-5]\d(?!\d)(?::\d\d)?"
_HALF_OF_DAY = r"\s?(?:[ap]\.?\s?m\.?)?"
_ANY_DATE = (
    r"(?<!\d)(?:\d{1,4}[./-]\s?\d\d?[./-]\s?\d{1,4}"
    r"|\d{4}\D{1,3}\d\d?\D{1,3}\d\d?"  # 2024년 6월 21일
    r"|\d\d?\D{1,20}(?:19|20)\d\d)"  # 21 de junio de 2024
)
_DATED_CLOCK = rf"{_ANY_DATE}\D{{1,16}}(?:{_CLOCK}|\d\d?\.[0-5]\d(?!\d))"
_STAMP = re.compile(
    rf"""(?:\S+\s){{0,2}}? \W{{0,3}} {_DATED_CLOCK}
      | .{{1,50}}? {_DATED_CLOCK} {_HALF_OF_DAY} (?:$|[\]):\t])
      | .{{0,50}}? \[ [^\[\]]{{0,30}}? {_CLOCK} [^\[\]]{{0,8}} \]
      | .{{0,50}}? \( [^()]{{0,30}}? {_CLOCK} {_HALF_OF_DAY} \) \s?:
      | .{{1,50}}? (?:\s[—–|•·-]\s|\s\s|\t) .{{0,25}}? {_CLOCK} {_HALF_OF_DAY} (?:$|\t)""",
    re.VERBOSE | re.IGNORECASE,
)
"""A date and a time near either end of a line, or a time that is set off from the name before it."""
_DATE = (
    r"(?:\d{1,4}[./-] ?\w{1,5}\.?[./-] ?\d{1,4}"
    r"|(?:\w{3},? )?(?:[^\W\d]{3,9}\.? +\d\d?|\d\d? [^\W\d]{3,9})(?:,? \d{4})?)"
)
_OPENING_TIME = re.compile(
    rf"\W{{0,3}}(?:{_DATE}\W{{0,3}}(?:T|at )?\d\d?\W\d\d|\d\d?:\d\d|\d{{4}}-\d\d-\d\d|1\d{{9}}(?:\d{{3}})?\b)"
)
"""Talk may open so too, as in "12:30 works for me"."""


def is_log(lines: list[str]) -> bool:
    """Whether so many of a file's first lines have times that they cannot be part of the talk."""
    stamped = [bool(_STAMP.match(line[:200])) for line in lines]
    timed = [stamp or bool(_OPENING_TIME.match(line)) for stamp, line in zip(stamped, lines, strict=True)]
    if any(stamped) and len(lines) <= (5 if sum(stamped) > 1 else 2) * sum(stamped):
        return True  # A stamp may have a line of its own, above the several lines of its message.
    # Long messages can outweigh the times, but then the file opens with one.
    return 2 * sum(timed) > len(lines) or (sum(timed) >= 5 and timed[0])
