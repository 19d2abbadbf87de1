import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backtalk.chain.record import Record, wording_of
from backtalk.text.reading import readings
from backtalk.text.wordlist import FEW, WordList, listed_form, plain_form
from tests.core.teaching import message

MATCHES = {
    "Troll!": ["a TROLL", "ｔｒｏｌｌ!", "the troll's", "elf/troll", "tr\u200boll", "tr\xadoll", "troll™"],
    "rye": ["r**y**e", "~~rye~~", "r~~y~~e", "r̶y̶e̶", "r̲y̲e̲", "r̸y̸e̸", "𝐫𝐲𝐞", "ⓡⓨⓔ", "r\\_y`e`", "猫rye猫"],
    "株": ["㈱トヨタ"],
    "kg": ["in ㎏!"],
    "yam": ["ⓨam", "ⓨⓐⓜ猫", "🅈🄰🄼, then"],
    "bad egg": ["Bad,  Egg", "bad-egg", "**bad** e*g*g"],
    "a$$": ["what an A$$!", "**a$$**"],
    "f***": ["oh f***"],
    "f*ck": ["F*CK"],
    "inek": ["İNEK", "INEK"],
    "İNEK": ["inek"],
    "kızıl": ["KIZIL"],
    "KIZIL": ["kızıl"],
    "βλάκας": ["ΒΛΑΚΑΣ"],
    "ΒΛΑΚΑΣ": ["βλάκας"],
    "straße": ["STRASSE"],
    "café": ["cafe\u0301", "c̶a̶f̶é̶"],
    "子猫": ["あの子猫が", "子\u200b猫"],
    "コーヒー": ["ｺｰﾋｰ", "コーヒーok"],
    "🖕": ["so🖕🏽there"],
    ":)": ["hi:)"],
    "egg": ["http://a\u0e49egg"],
    "lol*": ["lol", "LOLOL", "lo**l**z"],
    "*lol": ["trolol"],
    "*lol*": ["trololo"],
    "bad* *egg": ["badly nutmegg"],
    "a$$*": ["a$$hole"],
    "||rye||": ["rye"],
    "“bad egg”": ["bad egg"],
}
MISSES = {
    "troll": ["trolley", "stroll", "trollé"],
    "a part": ["we drifted apart slowly", "a party", "a big part"],
    "a$$": ["a cat", "a$", "a$$ume"],
    "@ss": ["cl@ss", "ss"],
    "f***": ["fine", "f"],
    "año": ["ano"],
    "мой": ["мои"],
    "バカ": ["ハカ"],
    "1️⃣": ["1"],
    "lol*": ["trolol", "lo l"],
    "*lol": ["lolz"],
    "**rye**": ["fryer"],
    "*": ["anything"],
}


def pairs(table):
    return [(typed, text) for typed, texts in table.items() for text in texts]


def is_suspect(words, text):
    stored = Record.of(message(text), wording_of(text), 0).words.decode().split(" ")[:-1]
    return words.needs_every_message or bool(words.traces_among(stored))


@pytest.mark.parametrize(("typed", "text"), pairs(MATCHES))
def test_a_listed_word_is_found_however_it_is_written(typed, text):
    words = WordList([listed_form(typed)])
    assert words.found_in(text)
    assert is_suspect(words, text)


@pytest.mark.parametrize(("typed", "text"), pairs(MISSES))
def test_only_what_was_typed_is_found_and_only_whole(typed, text):
    assert not WordList([listed_form(typed)]).found_in(text)


@pytest.mark.parametrize(
    "typed",
    [
        "f*ck",
        "子猫が",
        "Tシャツ",
        "don’t",
        "c++",
        "<:Cat:12>",
        "👨‍👩‍👧",
        "می‌خواهم",
        "İNEK",
        "hi, :)",
        "***",
        "น้ำดี",
    ],
)
def test_entries_that_the_first_release_stored_still_match(typed):
    assert WordList([plain_form(typed)]).found_in(f"so {typed} then")


@pytest.mark.parametrize(
    ("typed", "listed"),
    [
        (" Bad,  EGG! ", "bad egg"),
        ("A$$", "a$$"),
        ("`LOL*`", "lol*"),
        (".NET", ".net"),
        ("\u200b \u0336", ""),
    ],
)
def test_listed_forms(typed, listed):
    assert listed_form(typed) == listed


def test_few_stored_words_are_suspects():
    words = WordList(["apple"])
    vocabulary = "a é e apple apple's x/apple apples pineapple pp the people".split()
    assert words.traces_among(vocabulary) == {"apple", "apple's", "x/apple", "pp"}
    assert not words.needs_every_message
    assert WordList(["$$"]).needs_every_message


def test_a_phrase_is_no_candidate_until_its_words_are_in_a_row():
    index = WordList([f"word{n} word{n + 1}" for n in range(100)])._index
    assert len(index.candidates(" ".join(f"word{n}" for n in [*range(100, 0, -1), 2]))) == 1


def test_a_text_meets_few_entries_of_a_long_list():
    entries = [form.format(n) for n in range(300) for form in ("word{}", "you word{}x", "*word{}y*")]
    index = WordList(entries)._index
    assert len(list(index.candidates("you said a word, word7 and aword12yo"))) == 2


LETTERS = [*"abIıİßé1σΆ猫ｶー한ก½", "\u0301", "\u3099", "\u0e49", "👍"]
NOISE = [
    "",
    "",
    "",
    "**",
    "_",
    "\\",
    "\u200b",
    "\u200d",
    "\u0336",
    "\ufe0f",
    "\u3164",
    " ",
    "/",
    "$",
    ":",
    "#",
]


@st.composite
def entry_and_text(draw):
    letters = draw(st.lists(st.sampled_from([*LETTERS, " ", "$"]), min_size=1, max_size=5))
    star, noise = st.sampled_from(["", "*"]), st.sampled_from(NOISE)
    around = st.lists(st.sampled_from(LETTERS + NOISE + ["http://"]), max_size=3).map("".join)
    text = draw(around) + "".join(letter + draw(noise) for letter in letters) + draw(around)
    return listed_form(draw(star) + "".join(letters) + draw(star)), text


@given(entry_and_text())
@settings(max_examples=1000)
def test_no_shortcut_misses_a_match(case):
    entry, text = case
    words = WordList([entry])
    found = any(one.found_in(reading) for one in words._entries for reading in readings(text))
    assert words.found_in(text) == found
    assert WordList([entry, *(f"zz{n}" for n in range(FEW))]).found_in(text) == found
    assert not found or is_suspect(words, text)
