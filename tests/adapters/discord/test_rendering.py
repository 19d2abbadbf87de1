import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtalk import Channel, Markdown, Reply, User
from backtalk_adapters.discord.rendering import CUT_SHORT, render
from tests.adapters.discord import display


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


def formatted(markdown, **manner):
    return rendered(str(markdown), markdown=markdown, **manner)


@pytest.mark.parametrize(
    ("source", "content"),
    [
        ("**a** _b_ ~~c~~ `d` ||e||", "**a** *b* ~~c~~ `d` ||e||"),
        ("* a\n* b\n\n3) c", "- a\n- b\n\n3. c"),
        ("```py\nx = 1\n```", "```py\nx = 1\n```"),
        ("[tea](https://example.org/a_(b))", "[tea](<https://example.org/a_%28b%29>)"),
        ("<https://example.org/a_b>", "https://example.org/a_b"),
        ("[write](mailto:a_b@example.org)", r"write (mailto:a\_b@example.org)"),
    ],
)
def test_markdown_is_written_in_discords_dialect(source, content):
    assert formatted(Markdown(source)) == [content]


@pytest.mark.parametrize("source", ["**{}**", "*{}*", "`{}`", "```\n{}\n```", "||{}||"])
@given(st.lists(st.sampled_from([*"a*`\\|_~[]", "```", "https://a"]), min_size=1, max_size=8))
def test_a_value_stays_text_inside_its_style(source, pieces):
    value = "".join(pieces)
    [content] = formatted(Markdown(source).format(value))
    assert [text for texts in display.styles(content).values() for text in texts] == [value]


def test_a_value_starts_no_block_and_names_nobody():
    assert formatted(Markdown("{}").format("1. <@1>\n# b")) == ["1\\. someone\n\\# b"]


def test_a_list_still_starts_a_line_after_the_person_who_is_called():
    assert formatted(Markdown("- tea"), notify=User(id="7")) == ["<@7>\n- tea"]


def test_long_markdown_is_split_between_lines_and_never_inside_code():
    block = "```\n" + "row\n" * 300 + "```"
    contents = formatted(Markdown("**tea**\n" * 200 + block))
    assert contents == [("**tea**\n" * 200).strip(), block]


def test_a_line_that_fits_no_message_loses_only_its_formatting():
    assert formatted(Markdown("**{}**").format("tea " * 600)) == rendered("tea " * 600)
