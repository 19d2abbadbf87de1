"""What a client makes of a message's body, by the rules of XEP-0393."""

import re
from collections import defaultdict

STYLES = {"*": "bold", "_": "italic", "~": "strike", "`": "code"}
SPAN = re.compile(r"(?<!\S)([*_~`])(?!\1)(\S(?:.*?\S)??)\1")
BLOCK = re.compile(r"^```.*\n((?s:.*?))(?:\n```$|\Z)", re.MULTILINE)


def shown(message):
    """The text without its marks, and the pieces in each style."""
    styles = defaultdict(list)

    def span(found):
        inner = found[2] if found[1] == "`" else SPAN.sub(span, found[2])
        styles[STYLES[found[1]]].append(inner.replace("\u2060", ""))
        return inner

    text = message["body"]
    if message.xml.find("{urn:xmpp:styling:0}unstyled") is None:
        pieces = BLOCK.split(text)
        styles["code_block"] = [block.replace("\u2060", "") for block in pieces[1::2]]
        pieces[::2] = [SPAN.sub(span, piece) for piece in pieces[::2]]
        text = "".join(pieces)
    return text, {style: pieces for style, pieces in styles.items() if pieces}
