"""What part of a message is the author's own talk, and so may be learned."""

import re

from backtalk.text.prefixes import is_command
from backtalk.text.tokens import SENTENCE_END
from backtalk.text.withholding import withheld, without

LONGEST_MESSAGE = 4_000
"""Anything longer is a paste."""
LONG_LINE = 240
"""A longer line is a paragraph, and is split into its sentences."""

LINE_BREAK = re.compile(r"\r\n?|[\x0b\x0c\x85\u2028\u2029]")
COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
CONTROL = re.compile(r"[\x00-\x09\x0e-\x1f\x7f-\x9f]")
INVISIBLE = re.compile(r"[\ud800-\udfff\ufeff\u202a-\u202e\u2066-\u2069]")  # Lone surrogates; reordering.
CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
SPOILER = re.compile(r"\|\|.+?\|\|", re.DOTALL)
_QUOTING = r">+(?!\w{1,3}[<>](?!\w))(?=[ \w\"“@]|$)"  # But >_< and >w< are faces.
QUOTE = re.compile(rf"^ *>>>\s(?s:.*)|^ *{_QUOTING}.*", re.MULTILINE)
LINE_MARKS = re.compile(rf"(?:(?:#{{1,3}}(?=\s)|-#(?=\s)|{_QUOTING})\s*)*")
"""At the start of a line, these make it a heading or a quotation."""
MOST_PASSES = 5


def printable(text: str) -> str:
    """Text that is safe to store and to show: `\\n` is its only control character."""
    if text.isprintable():
        return text
    text = LINE_BREAK.sub("\n", COLOUR_CODE.sub("", text))
    return INVISIBLE.sub("", CONTROL.sub(" ", text))


def own_words(text: str) -> str:
    """A message without its code blocks, spoilers and quotations."""
    text = printable(text)
    for mark, hidden in (("```", CODE_BLOCK), ("||", SPOILER)):
        if mark in text:
            text = without(text, [match.span() for match in hidden.finditer(text)])
    if ">" in text:
        text = QUOTE.sub("", text)
    return text.strip()


def is_paste(text: str) -> bool:
    """The line breaks that `learnable` adds to unspaced text do not count, or an export could be one."""
    excess = len(text) - LONGEST_MESSAGE
    return excess > 0 and excess > sum(text.count(f"{stop}\n") for stop in "。！？")


def learnable(text: str, *, prefix: str, links: bool) -> str:
    """What may be learned of someone's `own_words`, a sentence a line. A second call changes nothing."""
    for _ in range(MOST_PASSES):
        spans = withheld(text, links=links)
        cleaned = _sentences(without(text, spans) if spans else text, prefix)
        if cleaned == text:
            return text
        text = own_words(cleaned)  # What stood on either side of a cut may now be a link, or a spoiler.
    return ""


def _sentences(text: str, prefix: str) -> str:
    """One sentence a line, without blank lines or commands."""
    if "\n" not in text and len(text) <= LONG_LINE:
        return talk(text, prefix)
    sentences = (
        talk(sentence, prefix)
        for line in map(str.strip, text.split("\n"))
        for sentence in (SENTENCE_END.split(line) if len(line) > LONG_LINE else [line])
    )
    return "\n".join(filter(None, sentences))


def talk(sentence: str, prefix: str) -> str:
    """A sentence without the marks of a heading or a quotation, or "" if it is a command."""
    if sentence.startswith(("#", "-#", ">")):
        sentence = LINE_MARKS.sub("", sentence, count=1)
    return "" if is_command(sentence, prefix) else sentence
