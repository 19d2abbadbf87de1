"""What a Discord client makes of a message's content, as far as the tests need."""

import re

MARKUP = re.compile(
    r"""\\(?P<escaped>\W|_)
      | ```(?:[\w+#-]*\n)?(?P<block>.+?)\n?```
      | (?P<ticks>``?)(?P<code>.+?)(?P=ticks)(?!`)
      | \[(?P<label>(?:\\.|[^\]\\])+)\]\(<(?P<address>[^>]+)>\)
      | \*\*(?P<bold>(?:\\.|[^\\])+?)\*\*(?!\*)
      | \*(?P<italic>(?:\\.|\*\*|[^\\*])+?)\*(?!\*)
      | ~~(?P<strike>(?:\\.|[^\\])+?)~~
      | \|\|(?P<spoiler>(?:\\.|[^\\])+?)\|\|""",
    re.VERBOSE | re.DOTALL,
)


def shown(content, found=None):
    """The text without its marks. What stands in each style is added to `found`."""

    def show(mark):
        style = mark.lastgroup
        if style == "escaped":
            return mark[style]
        if style == "address":
            return f"{shown(mark['label'], found)} ({mark[style]})"
        is_code = style in ("block", "code")
        text = mark[style].replace("\u200b", "") if is_code else shown(mark[style], found)
        if found is not None:
            found.setdefault("code" if is_code else style, []).append(text)
        return text

    return MARKUP.sub(show, content)


def styles(content):
    shown(content, found := {"bold": [], "italic": [], "code": []})
    return found
