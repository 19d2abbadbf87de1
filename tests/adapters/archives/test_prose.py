"""Books and subtitles, whose sentences run over several lines. All of the text is made up."""

import textwrap

import pytest

from tests.adapters.archives.samples import messages, said_by, subtitles, texts

PARAGRAPHS = [
    "The miller walked down to the river with Mr. Brown and counted his geese, which took him until the "
    "well-known bell of Saint Anne had rung twice.",
    "CHAPTER II",
    "“One is missing,” he said, and I saw that he had forgotten the grey one that was asleep under his arm.",
]


def test_the_smallest_book(save):
    path = save("The miller walked down to the\nriver and counted his geese.\n")
    assert texts(path) == ["The miller walked down to the river and counted his geese."]


@pytest.mark.parametrize("between", ["\n", "\n\n"])
@pytest.mark.parametrize("width", [30, 47, 60, 72, 80, 100])
def test_a_book_reads_the_same_at_any_width(save, width, between):
    book = between.join(textwrap.fill(paragraph, width) for paragraph in PARAGRAPHS * 3)
    assert texts(save(book)) == PARAGRAPHS * 3


def test_a_book_that_was_learned_line_by_line_has_no_new_ids(save):
    lines = ["The miller walked down to the", "river and counted his geese."]
    assert messages(save("\n".join(lines)))[0].id == messages(save("\n\n".join(lines)))[0].id


def test_a_sentence_with_no_end_is_cut_to_fit(save):
    book = textwrap.fill(PARAGRAPHS[0] + " And" + " on and on" * 1000, 60)
    book = "\n\n".join([textwrap.fill(PARAGRAPHS[0], 60)] * 50 + [book])
    parts = texts(save(book))
    assert max(map(len, parts)) <= 4000
    assert "".join("".join(parts).split()) == "".join(book.split())


@pytest.mark.parametrize(
    "lines",
    [
        ["we bake rye bread on mondays", "the geese are out once again.", "who took the ladder this time"],
        [f"Message number {number} is about cats" for number in range(30)],
        [
            "Who has the ladder",
            "no idea",
            "I saw it behind the shed last week, next to the old bicycle.",
            "ok",
        ],
        ["The miller had a dozen geese,", "And none would give him any peace."],
        [
            "おはようございます。今日はいい天気ですね、散歩に行きましょう",
            "そうですね",
            "どこへ行きますか",
            "川まで。",
        ],
        ["12:30 works for me", "see you then", "bring tea"],
        [f"we meet at 10:{minute}" for minute in range(10, 40)],
        ["it was due on 21/06/2024 17:00 sharp", "ok, see you at 12:30", "read it (John 3:16)"],
        ["-skip", "-play some jazz", "-waves back-"],
    ],
)
def test_messages_of_one_line_each_stay_apart(save, lines):
    assert texts(save("\n".join(lines))) == lines


@pytest.mark.parametrize("width", [50, 1000])
def test_dialogue_dashes_do_not_look_like_commands(save, width):
    book = [PARAGRAPHS[0], "-Buenos días -dijo Ana-, y se fue.", "-¿Un well-known qué?", "-Pues escucha:"] * 4
    learned = texts(save("\n\n".join(textwrap.fill(paragraph, width) for paragraph in book)))
    assert learned[1:4] == ["—Buenos días —dijo Ana—, y se fue.", "—¿Un well-known qué?", "—Pues escucha:"]


def test_a_book_has_no_commands(save):
    book = "\n\n".join([textwrap.fill(PARAGRAPHS[0], 50)] * 9 + [",,Guten Tag'', sagte sie.", "-Y luego"])
    assert texts(save(book))[9:] == ["Guten Tag'', sagte sie.", "—Y luego"]


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("*** START OF THE PROJECT GUTENBERG EBOOK GEESE ***", "*** END OF THE PROJECT GUTENBERG EBOOK ***"),
        ("***START OF THIS PROJECT GUTENBERG EBOOK THE\nGEESE***", "End of Project Gutenberg's The Geese"),
    ],
)
@pytest.mark.parametrize("width", [40, 1000])
def test_only_the_book_is_read_of_a_project_gutenberg_file(save, start, end, width):
    book = "\n\n".join(textwrap.fill(paragraph, width) for paragraph in PARAGRAPHS * 3)
    licence = textwrap.fill("These made-up terms stand in for the licence. " * 50, 72)
    assert texts(save(f"{licence}\n\n{start}\n\n{book}\n\n{end}\n\n{licence}\n" * 2)) == PARAGRAPHS * 6


def test_subtitles(save):
    cues = [
        "{\\an8}<i>The miller walked</i>\ndown to the river",
        "and counted...",
        "...his geese.",
        "[splashing]\n- How many?\n- BO: (sighs) Twelve &amp; a half.",
        "♪ ♪",
        "1984",
    ]
    assert said_by(save(subtitles(*cues))) == [
        ("", "The miller walked down to the river and counted... his geese."),
        ("", "How many?"),
        ("BO", "Twelve & a half."),
        ("", "1984"),
    ]


def test_webvtt_voices_notes_and_pauses(save):
    file = (
        "WEBVTT - Geese\n\nNOTE not\nsaid\n\nSTYLE\n::cue { color: red }\n\n"
        "intro\n00:01.000 --> 00:02.000 align:start\n<v Ada>Where is\n\n"
        "00:02.000 --> 00:03.000\n<v Ada>the ladder?\n<v.loud Bo>Well\n\n"
        "01:00.000 --> 01:01.000\nIn the shed.\n"
    )
    assert said_by(save(file)) == [("Ada", "Where is the ladder?"), ("Bo", "Well"), ("", "In the shed.")]


def test_rolling_captions_give_each_line_once(save):
    cues = [" \nwe<00:00:01.500><c> bake</c>", "we bake\n ", "we bake\nrye<00:00:02.500><c> bread</c>"]
    assert texts(save("WEBVTT\n\n" + subtitles(*cues))) == ["we bake", "rye bread"]


@pytest.mark.parametrize(
    "cues", [["A", "A", "A\nB", "B\nC"], ["A", "A\nB", "A\nB\nC"], [" \nA", "A\n ", "A\nB", "B\n ", "B\nC"]]
)
def test_captions_that_roll_with_no_word_timings(save, cues):
    assert texts(save(subtitles(*cues))) == ["A", "B", "C"]


def test_other_subtitles_keep_what_is_said_twice(save):
    assert texts(save(subtitles("No.", "No.", "Put the\nladder down."))) == [
        "No.",
        "No.",
        "Put the ladder down.",
    ]
