"""What is neither learned nor said. Every address, number and key here is made up."""

import re

import pytest

from backtalk.text.cleaning import is_paste, learnable
from backtalk.text.prefixes import is_command
from backtalk.text.withholding import PLAIN_WORDS, may_show, withheld
from backtalk.text.wordlist import plain_form

LINKS = """
    example.com Example.COM example.info/win example.org:8080/admin 192.0.2.44/admin 192.0.2.44:8080
    _discord.gg/abc123_ **example.xyz** <example.co.uk> free-gift.click my_site.shop?ref=a1
    example.sh/install пример.рф münchen.de www.example.py #room:example.org ftp://example/x
""".split()
MAIL = ["ada@example.org", "<Ada.L+chat@mail.example.it>", "mailto:ada@example.org", "zoë@example.test"]
NUMBERS = [
    *("+1 555 010 0199", "+15550100199", "(555) 010-0199", "555.010.0199", "1-800-555-0199", "555-0199"),
    *("+44 (0)20 7946 0958", "(+44) 20 7946 0958", "020 7946 0958", "07700900123"),
    *("06 39 98 12 34", "０９０－１２３４－５６７８", "8 (912) 555-01-99", "138 0013 8000"),
    *("203.0.113.7", "8.8.8.8", "2001:db8::1", "2001:DB8:85a3:0:0:8a2e:370:7334", "2a02:db8:1::"),
    *("4111 1111 1111 1111", "4111-1111-1111-1111", "5555555555554444", "3782 822463 10005"),
]
KEYS = [
    "sk-" + "proj-abcdefghijklmnop1234",
    "ghp_" + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJ",
    "xoxb-" + "1234567890-abcdefghij",
    "AKIA" + "ABCDEFGHIJKLMNOP",
    "123456789:" + "AAabcdefghijklmnopqrstuvwxyzabcdefg",
    "eyJ" + "hbGciOiJub25lIn0.eyJzdWIiOiJhZGEifQ.c2ln",
    "MTIzNDU2Nzg5MDEyMzQ1Njc4" + ".Gx9kQz.p7Lw2VbN0cXe4RtY8uIo1AsD5fG",
    "9f2c4e7a1b3d5f60" + "8a9c2e4b6d8f0a1c",
    "q8Zr+T2mLx/0VbK7" + "dWn4YhP1sGc9Ue==",
]
TALK = [
    "edit main.py, README.md, lib.rs:12 and run.sh with node.js/express",
    "ok.so it is done.It works, e.g. user.id or console.info or ASP.NET",
    "on 2024-01-15 10:30, 01.02.2024 12:30 or 03/04/2024",
    "it costs $1,299.99 or 1 299 000 € or 1.000.000.000",
    "version 1.2.3.4, 10.0.19041.1234, linux-image-2.6.32-21-generic and react@18.2.0",
    "we have 1234567890 rows, 500-1000 a day, in 2019-2024, sized 1024 2048 4096 8193",
    "the net is 192.168.0.0/24 and pi is 3.141592653589793",
    "ping 127.0.0.1, 10.0.0.7, ::1 or fe80::1 with the mask 255.255.255.0 at 2024:01:15 or 20:30:15",
    "nice <:Cat:4111111111111111> and <a:Spin:123456789012345678>",
    "call getElementsByClassName in /usr/lib/x86_64-linux-gnu on icon@2x.png as ada@laptop",
]


def kept(text, links=False):
    return learnable(text, prefix="!", links=links)


@pytest.mark.parametrize("part", LINKS + MAIL + NUMBERS + KEYS)
def test_it_goes_and_the_rest_stays(part):
    assert kept(f"try {part} today, or {part}.") == "try […] today, or […]."


@pytest.mark.parametrize("part", LINKS + MAIL + NUMBERS + KEYS)
def test_allowing_links_allows_nothing_else(part):
    assert kept(f"try {part} today", links=True) == f"try {part if part in LINKS else '[…]'} today"


@pytest.mark.parametrize("text", TALK)
def test_files_dates_prices_versions_and_counts_stay(text):
    assert kept(text) == text


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("join us...discord.gg/abc123", "join us..."),
        ("見てexample.com。電話は090-1234-5678です", "見て[…]。電話は[…]です"),
        ("call me on 5550100199 tonight", "call me on […] tonight"),
        ("my token: abcdefgh12345678 broke", "my token: […] broke"),
        ("ask 555-010-0199/555-010-0198x12 or 030/901820", "ask […]/[…] or […]"),
        ("order 2024 4111 1111 1111 1111", "order 2024 […]"),
        ("my number (+44 20 7946 0958) is new", "my number is new"),
        ("a site (example.de) for you", "a site for you"),
    ],
)
def test_it_is_found_among_its_neighbours(text, rest):
    assert kept(text) == rest


@pytest.mark.parametrize(
    ("link", "allowed"),
    [
        ("https://example.org/d/9f2c4e7a1b3d5f608a9c2e4b6d8f0a1c/555-010-0199", True),
        ("https://ada:hunter2@example.org", False),
        ("https://example.org/api?token=abcdefgh1234", False),
        ("https://example.org/api/webhooks/12/abc", False),
    ],
)
def test_an_allowed_link_stays_whole_unless_it_holds_a_secret(link, allowed):
    assert kept(link, links=True) == (link if allowed else "")


@pytest.mark.parametrize(
    "part",
    [
        "[…]",
        "203.0.113.7",
        "2001:db8::1",
        "discord.gg/abc123",
        "+1 555 010 0199",
        "555-010-0199",
        *MAIL[:1],
        *KEYS,
    ],
)
def test_no_telling_piece_is_shown_as_a_word(part):
    shown = [word for word in plain_form(part).split() if may_show(word)]
    assert shown in ([], ["1"])


@pytest.mark.parametrize("part", [*LINKS, *MAIL, *NUMBERS, *KEYS])
def test_plain_words_are_never_part_of_it(part):
    text = f"call me or use the key {part} when you can"
    words = [word.span() for word in re.finditer(r" \w+", text)]
    plain = {
        at for start, end in words if PLAIN_WORDS.fullmatch(text, start, end + 1) for at in range(start, end)
    }
    hidden = {at for span in withheld(text, links=False) for at in range(*span)}
    assert hidden
    assert plain
    assert plain.isdisjoint(hidden)


def test_ordinary_words_are_shown():
    assert all(may_show(word) for word in ("goose", "don't", "main.py", "42", "3.14", "猫"))


@pytest.mark.parametrize(
    "text",
    [
        *("m!play lofi", "p!catch pikachu", "?ban x", ".play x", "$wa", ";;play x", "pk;switch x", "pk;m"),
        *(
            "Mk!forget me",
            "MK!5",
            "!5",
            "owo!hunt",
            "y.play x",
            "-skip",
            "+Rep ada",
            "?BAN x",
            "/kick x",
            ".играть",
        ),
    ],
)
def test_commands_to_any_bot(text):
    assert is_command(text, "mk!")
    assert learnable(f"hello\n{text}", prefix="mk!", links=False) == "hello"


@pytest.mark.parametrize(
    "text",
    [
        *(
            "$5 is fine",
            "...and then",
            "/etc/fstab is missing",
            "/home is full",
            ".bashrc is empty",
            "mk! ok",
        ),
        *(
            "$HOME is unset",
            "--help says so",
            "./configure fails",
            "-waves back-",
            "^that",
            ";D",
            "it;s fine",
        ),
        *(
            "tl;dr no",
            "+1 to that",
            "!!! wow",
            "hello!there",
            "wow!nice one",
            "- a list",
            "?? what",
            "~~gone~~ now",
        ),
    ],
)
def test_talk_that_looks_like_a_command(text):
    assert not is_command(text, "mk!")


def test_line_breaks_added_to_unspaced_text_do_not_make_a_paste():
    text = "今天天气很好。" * 571
    assert len(text) <= 4_000 < len(kept(text))
    assert not is_paste(kept(text))
    assert is_paste(text + "今天天气")
    assert is_paste("a\n" * 2_001)
