"""Making a generated sentence fit to post: no half-open marks, and no look of a command."""

import re

CLOSERS = dict(zip("([{“«「『（【", ")]}”»」』）】", strict=True))
FACE = r"(?<![^\s\w.!?])[:;=]['^-]?[()\[\]{}]+(?![\w(])|(?<!\S)[()][:;](?!\S)"
WHOLE = r"<a?:\w+:\d+>|(?<!\S):[\w+-]+:|https?://\S*[^\s)\]*_\"']"
BRACKETS = re.escape("".join([*CLOSERS, *CLOSERS.values()]))
MARK = re.compile(
    rf"{FACE}|{WHOLE}|(?P<mark>[{BRACKETS}\"]|`+|\*\*+|~~|\|\|)"
    r"|(?<![\w*])(?P<opening>[*'‘]|__?)(?=[^\W_])|(?<=[^\s*_])(?P<closing>[*'’]|__?)(?![\w*])"
)
COMMAND_START = re.compile(r"(?!\.\.)[!/.$?%&;+\-~>=\\^,]{1,2}[^\W\d]")


def balanced(text: str) -> str:
    """The text without any bracket, quotation mark or markdown mark that lacks its partner."""
    waiting: list[tuple[str, re.Match[str]]] = []
    strays = []
    for match in MARK.finditer(text):
        if match.lastgroup is None:
            continue
        mark = match[0].replace("‘", "'").replace("’", "'")
        expected = [closer for closer, _ in waiting]
        if mark in expected and match.lastgroup != "opening":
            while (opened := waiting.pop())[0] != mark:
                strays.append(opened[1])
        elif match.lastgroup == "closing" or mark in CLOSERS.values():
            if not (mark == "'" and text[match.start() - 1] in "snSN"):  # The cats' bowl; nothin'.
                strays.append(match)
        else:
            waiting.append((CLOSERS.get(mark, mark), match))
    for stray in sorted(strays + [match for _, match in waiting], key=re.Match.start, reverse=True):
        before, after = text[: stray.start()], text[stray.end() :]
        text = before + (after.removeprefix(" ") if before.endswith(" ") else after)
    return text.strip()


def starts_like_command(text: str, prefix: str) -> bool:
    return text.startswith((prefix, "!")) or COMMAND_START.match(text) is not None


def disarmed(text: str, prefix: str) -> str:
    """The text without the leading marks that would make some bot obey it."""
    while starts_like_command(text, prefix):
        text = (text.removeprefix(prefix) if text.startswith(prefix) else text[1:]).lstrip()
    return text
