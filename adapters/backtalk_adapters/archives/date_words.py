"""The names of months and of parts of the day, in the languages that exporters write their dates in."""

from functools import cache, lru_cache
from typing import NamedTuple
from unicodedata import normalize

_LANGUAGES = (
    "ar bg ca cs da de el en es et fa fi fr he hi hr hu id is it ja ko lt lv ms nb nl pl pt ro ru sk sl sr "
    "sr_Latn sv th tr uk vi zh zh_Hant"
)
_MONTHS = "january february march april may june july august september october november december"
_HALVES = {"am": set(range(12)), "pm": set(range(12, 24))}
_AT = {"à", "alas", "alle", "às", "at", "h", "kl", "klo", "om", "uhr", "um", "в", "ч"}
"""Words beside a clock that say nothing of the hour."""
_WINDOWS_SPELLINGS = {"mrz": "märz"}


class _Language(NamedTuple):
    months: dict[str, int]
    hours: dict[str, set[int]]
    """The hours that each part of the day covers."""


_ENGLISH = _Language({name: number for number, name in enumerate(_MONTHS.split(), 1)}, _HALVES)


@lru_cache(maxsize=256)
def months_named(word: str, among: frozenset[str]) -> set[int]:
    """The months that a word can stand for, in a language that fits as many of `among` as any does."""
    if english := _months_in(_ENGLISH, word):
        return english
    knowing = [language for language in _languages() if _months_in(language, word)]
    fits = [sum(bool(_months_in(language, other)) for other in among) for language in knowing]
    best = (language for language, fit in zip(knowing, fits, strict=True) if fit == max(fits))
    return {month for language in best for month in _months_in(language, word)}


@lru_cache(maxsize=256)
def hour_of_day(hour: int, part_of_day: str) -> int | None:
    """The hour on the 24-hour clock. None if the words beside it do not settle that."""
    if not (word := _folded(part_of_day)) or word in _AT:
        return hour
    hours = _HALVES.get(word) or set().union(*(language.hours.get(word, ()) for language in _languages()))
    fitting = hours & {hour, hour % 12, hour + 12} if hour <= 12 else hours & {hour}
    return fitting.pop() if len(fitting) == 1 else None


def _months_in(language: _Language, word: str) -> set[int]:
    word = _folded(word)
    word = _WINDOWS_SPELLINGS.get(word, word)
    if word in language.months:
        return {language.months[word]}
    return {month for name, month in language.months.items() if len(word) >= 3 and name.startswith(word)}


def _folded(word: str) -> str:
    return "".join(normalize("NFC", word).casefold().replace(".", "").split())


@cache
def _languages() -> list[_Language]:
    from babel import Locale

    languages = []
    for locale in map(Locale.parse, _LANGUAGES.split()):
        covered = _HALVES | {
            part: _between(rule["from"] // 3600, rule["before"] // 3600)
            for part, rules in locale.day_period_rules.get(None, {}).items()
            for rule in rules
            if "from" in rule
        }
        language = _Language({}, {})
        for context in ("format", "stand-alone"):
            for width in ("abbreviated", "wide"):
                for month, name in locale.months[context][width].items():
                    language.months[_folded(name)] = month
                for part, name in locale.day_periods[context][width].items():
                    language.hours.setdefault(_folded(name), set()).update(covered.get(part, ()))
        languages.append(language)
    return languages


def _between(start: int, end: int) -> set[int]:
    return {hour % 24 for hour in range(start, end if end > start else end + 24)}
