"""Spotting that a message calls the bot by name, and taking the name out."""

import re
from collections.abc import Sequence
from functools import lru_cache

import regex

from backtalk.text.reading import LETTER, comparable

GREETINGS = """
    hey hi hiya hello howdy yo oi ok okay dear morning evening thanks thx please sorry so well alors pues ну
    hola oye buenas días gracias olá ei obrigado obrigada salut bonjour bonsoir coucou hé merci ciao grazie
    hallo moin servus morgen danke hoi hej hei hejsan tack takk moi terve cześć siema ahoj szia halo hai chào
    selam merhaba γεια привет эй слушай спасибо здравствуй привіт здравей مرحبا سلام يا שלום היי नमस्ते 안녕
    こんにちは おはよう こんばんは ねえ ねぇ 你好 嘿 嗨 สวัสดี
"""
"""Only the word before the name tells `hey backtalk how are you` from `no backtalk from you`."""

# Japanese and Korean run straight on from a name, so their letters do not make it part of a longer word.
_WORD = rf"[[{LETTER}_]--\p{{Hangul}}]"
FACE = r"(?:[:;=xX]['-]?[DPpOoSs3]++|<3++|<a?:\w++:[0-9]++>|:[\w+-]++:|\\?o/|[oOT^>-][_.w][oOT^<-])(?!\w)"
NO_WORDS = regex.compile(rf"(?:{FACE}|[\W_\ufe0f\u200d])*+")
LAST_WORD = regex.compile(r"(?r)(\w+)\W*\Z")
REPEATS = re.compile(r"(.)\1+")
LONGEST_LEAD = 30
"""What comes before a name and still leaves it at the start is no longer than this."""


def without_name(text: str, names: Sequence[str], *, anywhere: bool) -> str:
    """The text without a name where it is a call, or `anywhere` if the bot is known to be mentioned."""
    lowered = text.lower()
    for name in names:
        if name and name.lower() in lowered:
            text = _pattern(name).sub(lambda match: _replacement(match, anywhere), text).strip()
    return text


def without_greeting(text: str) -> str:
    """What is left of a call such as `hey, forget me`, once its name is out."""
    first, _, rest = text.partition(" ")
    return rest if _shortened(first.rstrip(",!")) in _GREETINGS else text


@lru_cache(maxsize=1024)
def _pattern(name: str) -> regex.Pattern[str]:
    return regex.compile(
        rf"(?P<pause>[,、，] ?| )?(?<!{_WORD}|[/-]|{_WORD}\.)(?P<style>\*{{1,3}}|_{{1,2}}|`|)(?P<at>@?)"
        rf"(?i:{regex.escape(name)})(?:[,:](?=[*_`]))?(?P=style)(?!{_WORD}|['’./-]{_WORD})"
        r"(?P<stop>(?:[,:;.?、，：。！？]|!(?!\w))*+)",
        regex.V1,
    )


def _replacement(match: regex.Match[str], anywhere: bool) -> str:
    if match.start() == 0:
        return ""
    return match["stop"] if anywhere or _is_call(match) else match[0]


def _is_call(match: regex.Match[str]) -> bool:
    text, pause = match.string, match["pause"] or ""
    if match["at"] or NO_WORDS.fullmatch(text, match.end()):
        return True
    if pause.strip() and match["stop"]:  # So, backtalk, what now?
        return True
    if match.start() > LONGEST_LEAD:
        return False
    lead = text[: match.start()]
    if NO_WORDS.fullmatch(lead):
        return bool(pause)
    if len(lead.split()) == 1 and (pause.strip() or match["stop"].startswith((",", ":", "、", "，"))):
        return True
    return len(lead.split()) <= 2 and _shortened(LAST_WORD.findall(lead)[0]) in _GREETINGS


def _shortened(word: str) -> str:
    """The same for `hey` and `HEYYY`."""
    return REPEATS.sub(r"\1", comparable(word))


_GREETINGS = frozenset(map(_shortened, GREETINGS.split()))
