import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtalk import Channel, Reply
from backtalk_adapters.discord.rendering import CUT_SHORT, render


def rendered(text, private=False, **manner):
    return render(Reply(channel=Channel(key="discord:1"), text=text, **manner), private=private)


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("**a** _b_ ||c|| `d` ~~e~~", r"\*\*a\*\* \_b\_ \|\|c\|\| \`d\` \~\~e\~\~"),
        ("# big\n> quoted\n-# small", "\\# big\n\\> quoted\n\\-# small"),
        ("[safe](https://example.org/a_b)", r"\[safe](https://example.org/a_b)"),
        ("<:Big_Cat:123> by <@111>", "<:Big_Cat:123> by someone"),
    ],
)
def test_text_is_shown_literally(text, content):
    assert rendered(text) == [content]


def test_a_spoiler_cannot_end_its_own_cover():
    assert rendered("Blocked:", spoiler="a||b\\") == [r"Blocked: ||a\|\|b\\||"]
    assert rendered("Blocked:", spoiler="word", private=True) == ["Blocked: word"]


@given(
    st.lists(st.tuples(st.sampled_from(["a", "*", "\\", "b ", "c\n", "|"]), st.integers(1, 700)), max_size=5)
)
def test_any_text_fits_and_nothing_is_lost(runs):
    text = "".join(piece * count for piece, count in runs)
    contents = rendered(text)
    assert all(0 < len(content) <= 2000 for content in contents)
    shown = "".join(re.sub(r"\\(.)", r"\1", content) for content in contents)
    assert "".join(shown.split()) == "".join(text.split())


def test_no_part_of_a_long_sentence_starts_like_a_command():
    contents = rendered("so " + "!ban " * 1000, generated=True)
    assert len(contents) > 1
    assert all(len(content) <= 2000 and not content.startswith("!") for content in contents)


def test_a_flood_is_cut_short():
    contents = rendered("word " * 100_000)
    assert (len(contents), contents[-1]) == (10, CUT_SHORT)
