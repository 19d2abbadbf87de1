"""Spotting that a message calls the bot by name, and taking the name out."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import regex

from backtalk.text.marks import FACE
from backtalk.text.reading import LETTER, comparable

GREETINGS = """
    hey hi hiya hello howdy yo oi ok okay dear morning evening night thanks thx please sorry so well alors
    hola oye buenas días gracias pues olá ei obrigado obrigada salut bonjour bonsoir coucou hé merci
    hallo moin servus morgen danke hoi hej hei hejsan tack takk moi terve cześć siema ahoj szia halo hai chào
    selam merhaba γεια привет эй слушай спасибо здравствуй привіт здравей مرحبا سلام يا שלום היי नमस्ते 안녕
    ну ciao grazie こんにちは おはよう こんばんは ねえ ねぇ 你好 嘿 嗨 สวัสดี
"""
"""Only the word before the name tells `hey backtalk how are you` from `no backtalk from you`."""
# These tell `backtalk is a goose`, which needs its name, from `backtalk tell me a joke`, which does not.
VERBS = """
    is isn't was wasn't has hasn't had does doesn't did didn't can can't could will won't would should must
    said made got ate went took told thought knew broke stole won lost never always really still and
    ist war hat kann und es está tiene é est et è är er jest это был не и
""".split()
INFLECTED = re.compile(r"[a-z]{2,}(?:[^\Wsiu]s|ed)")
NO_VERBS = (
    "thanks cheers congrats greetings thoughts whats hows whos thats lets sometimes perhaps need".split()
)
ASKED = "you u ya i we it there du tu ты".split()
NEXT_WORDS = re.compile(r" ([\w'’]+) ?(\w*)")

# Japanese and Korean run straight on from a name, so their letters do not make it part of a longer word.
_WORD = rf"[[{LETTER}_]--\p{{Hangul}}]"
NO_WORDS = regex.compile(rf"(?:{FACE}|[\W_\ufe0f\u200d])*+")
LAST_WORD = regex.compile(r"(?r)(\w+)\W*\Z")
REPEATS = re.compile(r"(.)\1+")
LONGEST_LEAD = 30
"""What comes before a name and still leaves it at the start is no longer than this."""


def without_name(text: str, names: Sequence[str], *, anywhere: bool) -> str:
    """The text without a name where it is a call, or `anywhere` if the bot is known to be mentioned."""
    return _replaced(text, names, lambda match: _cut(match) if anywhere or _is_call(match) else match[0])


def without_address(text: str, names: Sequence[str]) -> str:
    """The text without a name that stands apart from its sentence. Any other only loses its `@`."""
    return _replaced(
        text, names, lambda match: _cut(match) if _is_apart(match) else match[0].replace("@", "", 1)
    )


def without_greeting(text: str) -> str:
    """What is left of a call such as `hey, forget me`, once its name is out."""
    first, _, rest = text.partition(" ")
    return rest if _shortened(first.rstrip(",!")) in _GREETINGS else text


def _replaced(text: str, names: Sequence[str], replacement: Callable[[regex.Match[str]], str]) -> str:
    lowered = text.lower()
    for name in names:
        if name and name.lower() in lowered:
            text = _pattern(name).sub(replacement, text).strip()
    return text


@lru_cache(maxsize=1024)
def _pattern(name: str) -> regex.Pattern[str]:
    return regex.compile(
        rf"(?P<pause>[,、，] ?| )?(?<!{_WORD}|[/-]|{_WORD}\.)(?P<style>\*{{1,3}}|_{{1,2}}|`|)(?P<at>@?)"
        rf"(?i:{regex.escape(name)})(?:[,:](?=[*_`]))?(?P=style)(?!{_WORD}|['’./-]{_WORD})"
        r"(?P<stop>(?:[,:;.?、，：。！？]|!(?!\w))*+)",
        regex.V1,
    )


def _cut(match: regex.Match[str]) -> str:
    return match["stop"] if match.start() else ""


def _is_call(match: regex.Match[str]) -> bool:
    """Whether the name is there to get the bot's attention."""
    is_last = NO_WORDS.fullmatch(match.string, match.end())
    return bool(not match.start() or match["at"] or is_last or _is_apart(match))


def _is_apart(match: regex.Match[str]) -> bool:
    """Whether the sentence is whole without the name."""
    text, pause, stop = match.string, match["pause"] or "", match["stop"]
    lead = text[max(match.start() - LONGEST_LEAD - 1, 0) : match.start()]
    if (pause.strip() or lead.endswith((".", "!", "?"))) and (stop or NO_WORDS.fullmatch(text, match.end())):
        return True  # So, backtalk, what now?
    if len(lead) > LONGEST_LEAD or (not stop and _is_subject(match)):
        return False
    if NO_WORDS.fullmatch(lead):
        return bool(pause or not lead or match["at"])
    if len(lead.split()) == 1 and (pause.strip() or stop.startswith((",", ":", "、", "，"))):
        return True
    return len(lead.split()) <= 2 and _shortened(LAST_WORD.findall(lead)[0]) in _GREETINGS


def _is_subject(match: regex.Match[str]) -> bool:
    following = NEXT_WORDS.match(match.string, match.end())
    return bool(following and is_predicate(*map(comparable, following.groups())))


def is_predicate(word: str, after: str = "") -> bool:
    """Whether a name before these folded words is their subject, and not someone whom they address."""
    return after not in ASKED if word in VERBS else word not in NO_VERBS and bool(INFLECTED.fullmatch(word))


def _shortened(word: str) -> str:
    """The same for `hey` and `HEYYY`."""
    return REPEATS.sub(r"\1", comparable(word))


_GREETINGS = frozenset(map(_shortened, GREETINGS.split()))
