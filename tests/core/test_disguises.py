"""Blocks and erasures find a word behind look-alike letters or before a Korean particle."""

import pytest

from backtalk.text.wordlist import WordList, listed_form
from tests.chatting import confirmed, known, teach

FOUND = [
    ("spam", "buy ѕpam now"),
    ("spam", "buy ЅРАM now"),
    ("spam", "ѕ**pam** and eggs"),
    ("spam", "s**р**am and eggs"),
    ("spam", "ѕ\u200bpam and eggs"),
    ("spam", "my_ѕpam's here"),
    ("spam", "ѕραм, of Cyrillic and Greek"),
    ("spam*", "the ѕpammer"),
    ("green spam", "grееn ѕpam"),
    ("nut", "ΝUT with a Greek capital"),
    ("vat", "νat with the same letter"),
    ("ant", "Ꭺnt with a Cherokee letter"),
    ("café", "the сafé"),
    ("сыр", "вот cыp"),
    ("мой", "это MOЙ"),
    ("γάτα", "η γάτa"),
    ("고양이", "고양이가 왔다"),
    ("고양이", "고양이들에게는 없다"),
    ("고양이", "**고양이**랑 놀자"),
    ("검은 고양이", "검은 고양이를 봤다"),
    ("곰", "곰이 왔다"),
    ("물", "물로 씻어"),
    ("spam", "spam이 싫어"),
    ("spam", "ѕpam을 먹자"),
    ("ℹ️", "see ℹ️ here"),
    ("ℹ️", "more infoℹ"),
    ("㊗️", "やった㊗️です"),
    ("™️", "soon™"),
    ("mint", "Ⓜ️ℹ️nt"),
]
MISSED = [
    ("cop", "какой сор"),
    ("cop", "сор в Windows"),
    ("сор", "a cop, а не он"),
    ("spam", "ѕpammer"),
    ("cafe", "the сafé"),
    ("ℹ️", "i think so"),
    ("㊗️", "お祝い"),
    ("사", "사과 먹자"),
    ("곰", "곰팡이 폈다"),
    ("양이", "고양이가 왔다"),
]


@pytest.mark.parametrize("others", [[], ["one", "two", "three", "four", "다섯"]], ids=["short", "indexed"])
@pytest.mark.parametrize(("word", "text"), FOUND + MISSED)
def test_a_block_finds_it(word, text, others):
    assert WordList([listed_form(word), *others]).found_in(text) == ((word, text) in FOUND)


@pytest.mark.parametrize(("word", "text"), FOUND)
async def test_forget_word_finds_it_too(bot, word, text):
    await teach(bot, text, "какой сор", "곰팡이 폈다")
    await confirmed(bot, f'!forget word "{word}"' if " " in word else f"!forget word {word}")
    assert await known(bot.engine.store) == ["какой сор", "곰팡이 폈다"]
