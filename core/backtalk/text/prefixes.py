"""Whether a message is meant for a bot, this one or another. Hearing, learning and speaking all ask here."""

import re

_NAME = r"(?:[^\W\d_][^\W_A-Z]++(?:-[a-z]++)?|8ball)(?!\S)"
_INITIALS = "[b-df-hj-np-tvwz]"  # Consonants, since these prefixes are no words: pk;m, but not it;s.
STYLES = (
    r"![^\W_]",
    rf"(?:[?$%&+=;,!>]{{1,2}}|[./\\~-]){_NAME}",  # ;;play, .play
    rf"(?:[A-Za-z]{{1,3}}[0-9]?!|(?:{_INITIALS}|y)\.){_NAME}",  # owo!hunt, y.play
    rf"(?i:{_INITIALS}{{1,3}}[!;?>$][a-z]++)(?!\S)",
    r"(?:[?.;]|;;|!!)[A-Z]{2,}+(?!\S)",  # ?BAN, but not $HOME
    r"[?.$][a-z](?!\S)",  # $w, but not ;p
)
CUSTOMARY = re.compile("|".join(STYLES))
TALK = re.compile(
    r"/(?:bin|boot|dev|etc|home|lib|media|mnt|opt|proc|root|sbin|srv|sys|tmp|usr|var)\b"
    r"|\.(?:\w+rc|bin|com|conf|config|css|deb|env|exe|git\w*|gz|html|iso|jpg|js|json|mp3|net|org|pdf|png|py"
    r"|rar|rpm|sh|ssh|tar|txt|zip)\b"
    r"|(?:ah|aw|ha|hey|hi|lol|no|oh|ok|omg|ugh|wow|wtf|yay|yep|yes|yo)!|tl;dr|-[\w ]+-(?!\S)",
    re.IGNORECASE,
)
"""What only looks like a command: a folder, a kind of file, `wow!nice`, `-waves back-`."""


def after_prefix(text: str, prefix: str) -> str | None:
    """What follows the prefix, in whatever case it was typed, if the text starts with it."""
    return text[len(prefix) :] if text[: len(prefix)].lower() == prefix.lower() else None


def is_command(text: str, prefix: str) -> bool:
    """Whether it starts with this bot's prefix, or as commands to other bots do: `?ban`, `m!play`, `$wa`."""
    if text.partition(" ")[0].rstrip(":,").isalpha() and not prefix.isalpha():  # Most talk, seen at once.
        return False
    if (rest := after_prefix(text, prefix)) and rest[0].isalnum():
        return True
    return CUSTOMARY.match(text) is not None and not TALK.match(text)
