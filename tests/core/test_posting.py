import pytest

from backtalk.chain.excerpt import Excerpt
from backtalk.chain.record import Record, wording_of
from backtalk.speech.posting import postable
from tests.core.teaching import message

FACES = [
    *("¯\\_(ツ)_/¯", "^_^", ">_<", ">:(", "8)", ":)", "(:", "привет)))", "*_*", "o_O", "(╯°□°）╯︵ ┻━┻"),
    *('27" wide', "'90s", "„guten Morgen“", "”hej då”", "the cats' bowl", "2 ** 8", "1) first", "(oops"),
]


def stored(*texts):
    """As they are, uncleaned, which is how an earlier release may have stored them."""
    return Excerpt([Record.of(message(text), wording_of(text), 0) for text in texts])


def said(text, links=False):
    excerpt = stored(text)
    return postable(excerpt, list(range(1, len(excerpt.words))), prefix="!", links=links)


def spliced(first, second, seam):
    """The first message up to a word that they share, and then the second."""
    excerpt = stored(first, second)
    here, there = excerpt.occurrences([seam.encode()])
    trail = [*range(1, here + 1), *range(there + 1, len(excerpt.words))]
    return postable(excerpt, trail, prefix="!", links=False)


@pytest.mark.parametrize("face", FACES)
def test_marks_stay_as_people_wrote_them(face):
    assert said(face) == face
    assert spliced(f"{face} we like tea {face}", f"{face} they like hats {face}", "like") == (
        f"{face} we like hats {face}"
    )


@pytest.mark.parametrize(
    "pair", ["()", "[]", '""', "''", "“”", "„“", "””", "«»", "»«", "‘’", "「」", "**", "__", "``", ["**"] * 2]
)
def test_a_mark_goes_when_it_is_parted_from_its_partner(pair):
    ours, theirs = (f"so {pair[0]}{text}{pair[1]} :)" for text in ("we like tea", "they like hats"))
    assert spliced(ours, "they like hats", "like") == "so we like hats"
    assert spliced("we like tea", theirs, "like") == "we like hats :)"
    assert spliced(ours, theirs, "like") == f"so {pair[0]}we like hats{pair[1]} :)"


@pytest.mark.parametrize(
    ("first", "second", "seam", "sentence"),
    [
        ("(we like tea)", "**they like hats**", "like", "we like hats"),
        ("(we (do) like tea)", "they like hats 8)", "like", "we (do) like hats 8)"),
        ("call f(x or y)", "this or that", "or", "call f x or that"),
        ("「猫が好き」", "犬が来る", "が", "猫が来る"),
        ("we like (tea)", "(they like)!", "like", "we like!"),
        ("ring +1 555 010 0199", "room 010 is free", "010", ""),
        ("I like to play chess", ".play lofi", "play", ""),
        ("join discord(.gg/abc123 or not)", "this or that", "or", ""),
    ],
)
def test_seams(first, second, seam, sentence):
    assert spliced(first, second, seam) == sentence


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("mail ada@example.org or +1 555 010 0199 today", ""),
        ("see (example.org) now", ""),
        ("I use […] daily", ""),
        ("電話は[…]です", ""),
        ("m!play lofi", ""),
        ("join discord**.gg**/abc123", ""),
        ("# big news", "big news"),
        ("-# small print", "small print"),
        ("/etc/fstab is missing", "/etc/fstab is missing"),
    ],
)
def test_what_was_stored_under_older_rules_is_held_to_todays(text, sentence):
    assert said(text) == sentence


def test_links_are_said_where_they_are_allowed():
    assert said("see example.org", links=True) == "see example.org"
    assert said("see example.org or ada@example.org", links=True) == ""
