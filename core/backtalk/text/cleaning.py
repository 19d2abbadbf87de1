"""What part of a message is the author's own talk, and so may be learned."""

import re

from backtalk.text.tokens import SENTENCE_END

LONGEST_MESSAGE = 4_000
"""Anything longer is a paste."""
LONG_LINE = 240
"""A longer line is a paragraph, and is split into its sentences."""

LINE_BREAK = re.compile(r"\r\n?|[\x0b\x0c\x85\u2028\u2029]")
COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
CONTROL = re.compile(r"[\x00-\x09\x0e-\x1f\x7f-\x9f]")
INVISIBLE = re.compile(r"[\ud800-\udfff\ufeff\u202a-\u202e\u2066-\u2069]")  # Lone surrogates; reordering.
CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
SPOILER = re.compile(r" ?\|\|.+?\|\|", re.DOTALL)
QUOTE = re.compile(r"^ *>>>\s(?s:.*)|^ *>+(?:[ \w\"“@].*|$)", re.MULTILINE)
URL = r"(?:(?<![a-z])[a-z]{2,12}://|\bwww\.|(?<![\w./-])(?:[a-z0-9-]+\.)+[a-z]{2,3}/)"
LABELLED_LINK = re.compile(rf"!?\[([^\[\]\n]*)\]\(<?{URL}[^\s)]*\)", re.IGNORECASE)
LINK = re.compile(
    rf" ?(?:<{URL}[^\s<>]*>|\({URL}[^\s()]*\)|{URL}(?:[^\s<>()。、]|\([^\s()]*\))*(?<![.,;:!?\"'*`]))",
    re.IGNORECASE,
)
LINK_SIGN = re.compile(r"\.(?:\w\w\w?/|(?<=[wW]{3}\.))")


def printable(text: str) -> str:
    """Text that is safe to store and to show: `\\n` is its only control character."""
    if text.isprintable():
        return text
    text = LINE_BREAK.sub("\n", COLOUR_CODE.sub("", text))
    return INVISIBLE.sub("", CONTROL.sub(" ", text))


def own_words(text: str) -> str:
    """A message without its code blocks, spoilers and quotations."""
    text = printable(text)
    if "```" in text:
        text = CODE_BLOCK.sub("\n", text)
    if "||" in text:
        text = SPOILER.sub("", text)
    if ">" in text:
        text = QUOTE.sub("", text)
    return text.strip()


def without_links(text: str) -> str:
    if "://" in text or ("." in text and LINK_SIGN.search(text)):
        return LINK.sub("", LABELLED_LINK.sub(r"\1", text)).strip()
    return text


def is_command(text: str, prefix: str) -> bool:
    """Whether it is meant for a bot: this one, or another that uses the customary `!`."""
    if text.startswith(prefix):
        return text[len(prefix) :][:1].isalnum()
    return text[:1] == "!" and text[1:2].isalnum()


def sentences(text: str, prefix: str) -> str:
    """One sentence a line, without blank lines or commands."""
    if "\n" not in text and len(text) <= LONG_LINE:
        return "" if is_command(text, prefix) else text
    lines = (line.strip() for line in text.split("\n"))
    return "\n".join(
        sentence
        for line in lines
        for sentence in (SENTENCE_END.split(line) if len(line) > LONG_LINE else [line])
        if sentence and not is_command(sentence, prefix)
    )
