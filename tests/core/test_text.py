import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtalk.chain.excerpt import Excerpt
from backtalk.chain.record import Record, wording_of
from backtalk.learning.sieve import Sieve, Skip
from backtalk.speech.posting import postable
from backtalk.text import cleaning, tokens
from backtalk.text.durations import format_duration, parse_duration
from backtalk.text.naming import without_address, without_name
from backtalk.text.withholding import HOLE
from backtalk.text.wordlist import WordList
from tests.core.teaching import message

PIECES = [
    *" \n\t.,!?()[]*_`|>:'\"-/",
    "a",
    "Bc",
    "7",
    "ß",
    "İ",
    "ﷺ",
    "´",
    "猫",
    "ネコ",
    "ก็",
    "👍🏽",
    "\u200d",
    "\ufe0f",
]
PIECES += [
    "\x00",
    "\x01",
    "\x1c",
    "\x85",
    "\ud800",
    "\u2028",
    "\xa0",
    "https://",
    "www.",
    "<:a:1>",
    "```",
    "||",
    "# ",
    ".com",
    "@",
    "555-010-0199",
    "。",
    "word " * 50,
]
chat = st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text(max_size=60)


def cleaned(text):
    return cleaning.learnable(cleaning.own_words(text), prefix="!", links=False)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Owls, they say, (mostly) hunt!", "Owls they say mostly hunt"),
        ("don't can’t rock'n'roll", "don't can’t rock'n'roll"),
        ("apt-get 3.14 1,000 c++ C# 50% snake_case", "apt-get 3.14 1,000 c++ C# 50% snake_case"),
        ("wait...what,now", "wait what now"),
        ("**bold** _soft_ ~~gone~~ `code`", "bold soft gone code"),
        ("hi :) :D <3 ->", "hi :) :D <3 ->"),
        ("ok👨‍👩‍👧👍🏽🇳🇴1️⃣❤️", "ok 👨‍👩‍👧 👍🏽 🇳🇴 1️⃣ ❤️"),
        ("nice <:BigCat:123><a:Spin:456> :tada:", "nice <:BigCat:123> <a:Spin:456> :tada:"),
        (":+1::-1: so:+1: :100: :8ball:", ":+1: :-1: so :+1: :100: :8ball:"),
        ("at 10:30:45, 時:30:00", "at 10:30:45 時 30:00"),
        ("infoℹ️ Ⓜ️", "info ℹ️ Ⓜ️"),
        ("(see https://example.org/x?a=1,b).", "see https://example.org/x?a=1,b"),
        ("今日はコーヒーが好きok", "今 日 は コーヒー が 好 き ok"),
        ("น้ำดี", "น้ำ ดี"),
        ("नमस्ते दुनिया। 안녕 하세요 مرحبا، می‌خواهم", "नमस्ते दुनिया 안녕 하세요 مرحبا می‌خواهم"),
    ],
)
def test_words(text, words):
    assert tokens.split(text)[0] == words.split(" ")


def test_an_emoji_does_not_fold_into_letters():
    assert tokens.fold_words(["ℹ️", "ℹ", "‼️", "🈁", "❤️", "Ⓐ", "É"]) == "ℹ ℹ ‼ 🈁 ❤ a é"


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126)) | chat.map(cleaned).filter(str.isascii))
def test_the_quick_pattern_agrees_with_the_full_one(text):
    assert tokens.ASCII_WORD.split(text) == tokens.any_word().split(text)


@given(chat.map(cleaned).filter(bool))
def test_a_record_gives_its_text_back_and_each_sentence_is_a_walk(text):
    record = Record.unpack(Record.of(message(text), wording_of(text), 0).pack())
    assert record.text == text
    excerpt = Excerpt([record])
    ends = [position for position, word in enumerate(excerpt.words) if word == b"\n"]
    trails = [list(range(start + 1, end + 1)) for start, end in pairwise(ends)]
    spelled = [postable(excerpt, trail, prefix="!", links=False) for trail in trails]
    if HOLE in text:
        assert not any(HOLE in line for line in spelled)
        return
    assert "\n" in text or spelled == [text]
    assert [re.findall(r"[^\W_]", line) for line in spelled] == [
        re.findall(r"[^\W_]", line) for line in text.split("\n")
    ]
    assert all(excerpt.words)
    assert b"\n \n" not in record.words + b"\n"


@given(chat)
def test_what_is_exported_is_learned_unchanged(text):
    assert cleaned(cleaned(text)) == cleaned(text)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("see https://example.org/x?key=abc now", "see […] now"),
        ("see <https://example.org> or (www.example.org), or discord.gg/abc.", "see […] or, or […]."),
        ("[the docs](https://example.org/a) say so", "the docs say so"),
        ("HTTP://EXAMPLE.ORG/A_(b)", ""),
        ("これhttps://example.org/a。です", "これ[…]。です"),
        ("edit /etc/apt/sources.list and node.js", "edit /etc/apt/sources.list and node.js"),
        ("> old words\n\nnew words", "new words"),
        ("mine\n>>> all\nof this", "mine"),
        (">.< oh no", ">.< oh no"),
        ("try\n```sh\nrm x\n```\nthen `ls`", "try\nthen `ls`"),
        ("it was ||the butler|| after all", "it was […] after all"),
        ("type ```ls``` and wait", "type […] and wait"),
        ("I use socket.io and X.org daily", "I use […] and […] daily"),
        ("Great talk! https://example.org/a", "Great talk!"),
        ("look\nhttps://example.org/a https://example.org/b\nnice", "look\nnice"),
        ("hello\n!play song", "hello"),
        ("!!! wow", "!!! wow"),
        (">_< that stings", ">_< that stings"),
        (">w< so cute", ">w< so cute"),
        (">implying\nno", "no"),
        ("https://x/y > text", "[…] > text"),
        ("# big\n-# small\n### ## both\n#general is fine", "big\nsmall\nboth\n#general is fine"),
        ("# !play song", ""),
        ("example.<https://x/y>com now", "example.[…]com now"),
        ("|<https://x/y>|the butler|| did", "|[…]|the butler|| did"),
        ("a\x1cb\x00c\ud800d\r\ne\u2028f\x1b[31m", "a b cd\ne\nf"),
    ],
)
def test_only_the_authors_own_talk_is_kept(text, kept):
    assert cleaned(text) == kept


def test_a_long_line_is_split_at_sentence_ends():
    sentences = [f"This is sentence number {word} of a paragraph." for word in "abcdefgh"]
    assert cleaned(" ".join(sentences)).split("\n") == sentences
    assert tokens.split_long(" ".join(sentences), 90) == [
        " ".join(sentences[n : n + 2]) for n in (0, 2, 4, 6)
    ]
    assert tokens.split_long("aaa bbb " + "c" * 9, 5) == ["aaa", "bbb", "ccccc", "cccc"]


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("Backtalk, how are you?", "how are you?"),
        ("@backtalk: hi", "hi"),
        ("how are you, backtalk?", "how are you?"),
        ("backtalkこんにちは", "こんにちは"),
        ("backtalk", ""),
        ("hey backtalk how is the goose", "hey how is the goose"),
        ("Heyyy backtalk how is it", "Heyyy how is it"),
        ("привет backtalk как дела", "привет как дела"),
        ("guten Morgen backtalk wie geht's", "guten Morgen wie geht's"),
        ("alors backtalk, ça va", "alors, ça va"),
        ("tell me, backtalk, is it so", "tell me, is it so"),
        ("what does @backtalk think", "what does think"),
        ("goose backtalk :D", "goose :D"),
        ("goose backtalk xD <:cat:12> ❤️", "goose xD <:cat:12> ❤️"),
        ("**backtalk** goose", "goose"),
        ("_backtalk:_ goose", "goose"),
        ("👋 backtalk goose", "👋 goose"),
        ("backtalk !help", "!help"),
        ("no idea backtalk ¯\\_(ツ)_/¯", "no idea ¯\\_(ツ)_/¯"),
        ("ねえbacktalk元気", "ねえ元気"),
        ("backtalk아 안녕", "아 안녕"),
        *[
            (same, same)
            for same in ("no backtalk from you", "backtalking", "backtalk's great", "my-backtalk")
        ],
        *[
            (same, same)
            for same in ("backtalké goose", "éBacktalk", "pas de backtalk ici", "backtalk_bot hi")
        ],
    ],
)
def test_the_bots_name_counts_at_either_end(text, rest):
    assert without_name(text, ["backtalk"], anywhere=False) == rest


@pytest.mark.parametrize(
    ("text", "learned"),
    [
        ("backtalk, you goose", "you goose"),
        ("@backtalk my llama sings", "my llama sings"),
        ("backtalk tell me a story", "tell me a story"),
        ("backtalk thanks a lot", "thanks a lot"),
        ("thanks backtalk!", "thanks!"),
        ("good night, @backtalk", "good night"),
        ("well done. @backtalk", "well done."),
        ("I think @backtalk is drunk", "I think backtalk is drunk"),
        ("@backtalk stole my hat", "backtalk stole my hat"),
        *[
            (same, same)
            for same in (
                *(
                    "backtalk is a silly goose",
                    "backtalk loves soup",
                    "backtalk doesn't care",
                    "I love backtalk",
                ),
                *("backtalk ist eine Gans", "so backtalk was right", "backtalk never sleeps"),
            )
        ],
    ],
)
def test_the_bots_name_is_learned_where_the_sentence_needs_it(text, learned):
    assert without_address(text, ["backtalk"]) == learned


@pytest.mark.parametrize(
    ("text", "addressed"),
    [
        ("backtalk pizza or tacos?", False),
        ("pizza or tacos? be honest", True),
        ("hey backtalk how are you", False),
        ("backtalk do you like pizza", False),
        ("backtalk 元気？", False),
        ("backtalk tell me about geese", False),
        ("backtalk _soup tonight?_", False),
        ("backtalk, who picked your name", False),
        ("backtalk when's lunch", False),
        ("backtalk: is the goose upset", False),
        ("have you met the goose", True),
    ],
)
def test_a_question_is_not_learned_if_it_is_put_to_the_bot(text, addressed):
    sieve = Sieve("!", False, ["backtalk"], WordList())
    assert sieve.learnable(text, addressed) == Skip.QUESTION
    assert sieve.learnable(among_people := text.replace("backtalk", "ann"), False) == among_people


def test_a_message_that_shows_nothing_is_not_learned():
    assert Sieve("!", False, [], WordList()).learnable("\u200b \u2060", False) == Skip.EMPTY


@pytest.mark.parametrize(
    ("typed", "shown"), [("10m", "10m"), ("1h 30min", "90m"), ("2 Weeks", "14d"), ("1.5d", "36h")]
)
def test_durations(typed, shown):
    assert format_duration(parse_duration(typed)) == shown


@pytest.mark.parametrize("typed", ["10", "m", "0s", "-5m", "3 months", "1mo", "999y", "10m ago"])
def test_unclear_durations_are_refused(typed):
    with pytest.raises(ValueError, match="such as 10m"):
        parse_duration(typed)
