"""The particles that Korean writes straight after a word."""

import unicodedata

import regex

HANGUL = regex.compile(r"\p{Hangul}")

AFTER_VOWEL = "가 는 를 와 랑 나 야 여 로 라 라고 라는 라도 란 든 든지 다 냐 네 예요 였다".split()
AFTER_CONSONANT = """
    이 은 을 과 이랑 이나 아 이야 이여 으로 이라 이라고 이라는 이라도
    이란 이든 이든지 이다 이냐 이네 이에요 이었다
""".split()
AFTER_ANY = """
    들 의 도 만 에 에서 에게 에게서 한테 한테서 께 께서 부터 까지 처럼 보다
    같이 하고 마다 조차 마저 밖에 뿐 요 입니다
""".split()


def particles_after(syllable: str) -> str:
    """A pattern for what may follow a word that ends so: nothing, or up to three particles.

    The first must suit the word's last sound, which keeps 사 from being found in 사과.
    """
    final = unicodedata.normalize("NFD", syllable)[2:]
    suited = AFTER_CONSONANT if final else AFTER_VOWEL
    if final == "\N{HANGUL JONGSEONG RIEUL}":
        suited = [*suited, "로"]
    first, later = "|".join(suited + AFTER_ANY), "|".join(AFTER_VOWEL + AFTER_CONSONANT + AFTER_ANY)
    return f"(?:(?:{first})(?:{later}){{0,2}}?)??"
