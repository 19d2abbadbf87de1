"""Markdown's markup is the plugin's, and whatever is put into it stays text."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtalk import File, Markdown, Renderer
from backtalk.markdown.source import plain_text


class Tags(Renderer):
    def text(self, text):
        return text.replace("<", "&lt;")

    def code(self, text):
        return f"<c>{self.text(text)}</c>"

    def code_block(self, text, language):
        return f"<pre {language}>{self.text(text)}</pre>"

    def bold(self, inner):
        return f"<b>{inner}</b>"

    def italic(self, inner):
        return f"<i>{inner}</i>"

    def spoiler(self, inner):
        return f"<s>{inner}</s>"

    def link(self, label, address):
        return f"<a {address}>{label}</a>"


@pytest.mark.parametrize(
    ("source", "tagged", "plain"),
    [
        ("**a** *b* `c`", "<b>a</b> <i>b</i> <c>c</c>", "a b c"),
        ("one\ntwo\n\nthree", "one\ntwo\n\nthree", "one\ntwo\n\nthree"),
        ("||a **b**|| c || d", "<s>a <b>b</b></s> c || d", "||a b|| c || d"),
        (r"\|\|a\|\| `||b||`", "||a|| <c>||b||</c>", "||a|| ||b||"),
        ("[a](https://b.org)", "<a https://b.org>a</a>", "a (https://b.org)"),
        ("<https://b.org/é>", "<a https://b.org/%C3%A9>https://b.org/é</a>", "https://b.org/%C3%A9"),
        ("* a\n  * b\n* c", "- a\n  - b\n- c", "- a\n  - b\n- c"),
        ("3. a\n3. b", "3. a\n4. b", "3. a\n4. b"),
        ("```py\n*a*\n```", "<pre py>*a*</pre>", "*a*"),
        ("# Title\n> a\n> b", "<b>Title</b>\n> a\n> b", "Title\n> a\n> b"),
        ("> a\n\nb", "> a\n\nb", "> a\n\nb"),
        ("<b>a</b> &amp; {}", "&lt;b>a&lt;/b> &amp; {}", "<b>a</b> &amp; {}"),
    ],
)
def test_markup(source, tagged, plain):
    assert (Markdown(source).render(Tags()), str(Markdown(source))) == (tagged, plain)


@given(st.text("*_`|[]()<>#-~\\{}0. \n\ufdd0\ufdd1a", min_size=1).filter(str.strip))
def test_no_value_becomes_markup(value):
    shown = Tags().text(value)
    markdown = Markdown("**{0}** `{0}` ||{0}||\n```\n{0}\n```").format(value)
    assert markdown.render(Tags()) == f"<b>{shown}</b> <c>{shown}</c> <s>{shown}</s>\n<pre >{shown}</pre>"
    assert (value + Markdown(" *a* ") + value).render(Tags()) == f"{shown} <i>a</i> {shown}"
    assert str(Markdown("{}").format(value).format()) == value


@pytest.mark.parametrize("value", ["", "\n", "\n\n"])
def test_a_blank_value_leaves_no_marks_behind(value):
    assert str(Markdown("a **{0}** `{0}` ||{0}|| b").format(value)).split() == ["a", "b"]


async def test_other_tasks_run_while_a_long_text_is_parsed():
    rows = Markdown("\n").join(Markdown("- **{}**").format(number) for number in range(1_000))
    other = asyncio.create_task(asyncio.sleep(0))
    assert await plain_text(rows) == "\n".join(f"- {number}" for number in range(1_000))
    assert other.done()


def test_format_takes_what_str_format_takes():
    template, values, named = (
        "{{}} {:,} {!r} {.real} {a_b:*>{width}}",
        (1234, "x", 2),
        {"a_b": "y", "width": 3},
    )
    assert str(Markdown(template).format(*values, **named)) == template.format(*values, **named)


def test_markdown_in_markdown_keeps_its_markup():
    rows = [Markdown("- **{}**").format(name) for name in ("_a_", "b")]
    board = Markdown("Top:\n{}").format(Markdown("\n").join(rows))
    assert board.render(Tags()) == "Top:\n- <b>_a_</b>\n- <b>b</b>"
    assert (rows[0] + "\n" + rows[1]) == Markdown("\n").join(rows)


@pytest.mark.parametrize(
    ("address", "tagged"),
    [
        ('https://a.org/x) "y', "<a https://a.org/x%29%20%22y>go</a>"),
        ("javascript:alert(1)", "go"),
        ("", "go"),
    ],
)
def test_an_address_cannot_leave_its_link(address, tagged):
    assert Markdown("[go]({})").format(address).render(Tags()) == tagged


@pytest.mark.parametrize(
    ("given_name", "name", "type"),
    [
        ("../../Chart.PNG", "Chart.PNG", "image/png"),
        ("C:\\a\\.b\n.txt", "b_.txt", "text/plain"),
        ("..", "file", "application/octet-stream"),
        ("a.txt.gz", "a.txt.gz", "application/octet-stream"),
        ("é" * 500 + ".webp", "é" * 97 + ".webp", "image/webp"),
    ],
)
def test_a_file_has_a_safe_name_and_a_type(given_name, name, type):
    file = File(given_name, b"")
    assert (file.name, file.type, file.is_image) == (name, type, type.startswith("image"))
