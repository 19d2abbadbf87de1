import pytest

from backtalk.events import User
from backtalk_adapters.markup import discord, matrix

NAMES = {1: "Ada Byron", 2: "<@1>", 3: "!optout", 4: "||", 5: "> Bo"}


@pytest.mark.parametrize(
    ("raw", "plain"),
    [
        ("thanks <@1> and <@!1>", "thanks Ada Byron and Ada Byron"),
        ("ask <@999> or <@&999> in <#999>", "ask someone or someone in #somewhere"),
        ("ask <@&7> in <#8>", "ask mods in #help"),
        ("hi <@2>", "hi 1"),
        ("<@3> hello", "optout hello"),
        ("<@4> knows ||the end||", "someone knows ||the end||"),
        ("<@5> hello", "Bo hello"),
        ("nice <:BigCat:123> and <a:Spin:456>", "nice <:BigCat:123> and <a:Spin:456>"),
        ("<t:86400> <t:86400:t> <t:86400:D>", "1970-01-02 00:00 00:00 1970-01-02"),
        ("see you <t:99999999999999999999:R>", "see you sometime"),
        ("try </forget me:12> in <id:customize>", "try /forget me in customize"),
        ("see <https://example.org/x>", "see https://example.org/x"),
        ("mine\n>>> theirs\nand theirs", "mine\n> theirs\n> and theirs"),
        ("```\n>>> 1 + 1\n```\nmine", "```\n>>> 1 + 1\n```\nmine"),
        ("1 < 2 > 0 **so** <3", "1 < 2 > 0 **so** <3"),
    ],
)
def test_discord_markup_becomes_plain_text(raw, plain):
    assert discord.plain_text(raw, user=NAMES.get, role={7: "mods"}.get, channel={8: "help"}.get) == plain


def formatted(markup):
    return matrix.plain_text({"body": "unused", "format": "org.matrix.custom.html", "formatted_body": markup})


@pytest.mark.parametrize(
    ("markup", "plain"),
    [
        ("<b>fish</b> &amp; <em>chips</em> &lt;b&gt;", "fish & chips <b>"),
        ("<p>one\ntwo</p><p>three<br/>four</p>", "one two\nthree\nfour"),
        ("<ul><li>a</li><li>b</li></ul><table><tr><td>c</td><td>d</td></tr></table>", "a\nb\nc d"),
        ("<mx-reply><blockquote>old<mx-reply>er</mx-reply> words</blockquote></mx-reply>!say", "!say"),
        ("<blockquote><p>a</p><blockquote>b</blockquote>c</blockquote>mine", "> a\n> b\n> c\nmine"),
        ('<pre><code class="language-sh">!say\nls\n</code></pre>ok', "```\n!say\nls\n```\nok"),
        ("<pre>a ``` b</pre>", "```\na ` b\n```"),
        ("<code>!say</code> works", "`!say` works"),
        ('it was <span data-mx-spoiler="a > b"><span>the</span> cook</span>!', "it was ||the cook||!"),
        ("a || b <SPAN DATA-MX-SPOILER>c || d</SPAN>", "a | b ||c | d||"),
        ("<code><span data-mx-spoiler>secret</span></code>", "||secret||"),
        ("<span data-mx-spoiler>never closed", "||never closed||"),
        ('<img data-mx-emoticon src="mxc://x/y" alt=":cat:"> <img alt="a photo">', ":cat:"),
        ('<a href="https://example.org/?key=1">this page</a><!-- aside -->', "this page"),
        ("1 < 2 <![x]> &#" + "9" * 6000 + ";", "1 < 2 <![x]>"),
    ],
)
def test_matrix_html_becomes_marked_text(markup, plain):
    assert formatted(markup).text == plain


def test_pills_become_names_and_mentions():
    assert formatted(
        '<a href="https://matrix.to/#/%40ada%3Ax.org?via=x.org">!Ada</a>: meet <a href="matrix:u/bo:x.org">'
        '@Bo</a> in <a href="https://matrix.to/#/#tea:x.org">#tea</a>'
        '<blockquote><a href="https://matrix.to/#/@cy:x.org">Cy</a></blockquote>'
    ) == ("Ada: meet Bo in #tea\n> Cy", (User(id="@ada:x.org", name="Ada"), User(id="@bo:x.org", name="Bo")))


@pytest.mark.parametrize("unit", ["<a ", '<a b="', "<a '\" ", "<!--", "<div>", "<blockquote>", "<b a=1><p>"])
def test_crafted_html_of_any_size_is_read(unit):
    assert formatted("start " + unit * 50_000).text.startswith("start")


def test_only_a_reply_loses_its_opening_quotation():
    body = "> <@a:x> old words\n> and more\n\n!say"
    reply = {"m.relates_to": {"m.in_reply_to": {"event_id": "$1"}}}
    assert matrix.plain_text({"body": body, **reply}).text == "!say"
    assert matrix.plain_text({"body": body}).text == body
    assert matrix.plain_text({"body": "> a poem\n\nnice", **reply}).text == "> a poem\n\nnice"


def test_relations():
    relation = {"rel_type": "m.thread", "event_id": "$root", "m.in_reply_to": {"event_id": "$1"}}
    content = {"m.relates_to": relation, "m.mentions": {"user_ids": ["@a:x", 5]}}
    assert matrix.related(content, "m.thread") == "$root"
    assert matrix.related(content, "m.replace") == ""
    assert matrix.replied_to(content) == "$1"
    assert matrix.replied_to({"m.relates_to": {**relation, "is_falling_back": True}}) == ""
    assert matrix.notified(content) == ["@a:x"]


@pytest.mark.parametrize("junk", [None, 5, ["x"], {"user_ids": 1, "m.in_reply_to": "x"}])
def test_content_of_the_wrong_shape_says_nothing(junk):
    content = dict.fromkeys(["body", "format", "formatted_body", "m.relates_to", "m.mentions"], junk)
    assert matrix.plain_text(content) == ("", ())
    assert (matrix.notified(content), matrix.replied_to(content)) == ([], "")
