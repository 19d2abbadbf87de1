"""say, stats, export and forget, run as processes. All chat here is made up."""

import json
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.chatting import teach
from tests.servers import free_port

CHAT = [
    {
        "id": "1",
        "author": "ann",
        "name": "Ann Lee",
        "time": "2026-01-02T03:04:05Z",
        "text": "We bake rye bread!",
    },
    {"id": "2", "author": "bob", "time": "2026-01-02T03:04:06.500Z", "text": "owls hunt late\n猫が好き 🙂"},
    {"id": "3", "author": "Bob", "time": "2026-01-02T03:04:07Z", "text": "owls hunt late"},
]


@pytest.fixture
def taught(backtalk, tmp_path):
    (tmp_path / "chat.jsonl").write_text("".join(json.dumps(line) + "\n" for line in CHAT))
    backtalk("import", "chat.jsonl")
    return backtalk


def exported(backtalk, *options):
    return [json.loads(line) for line in backtalk("export", *options).stdout.splitlines()]


def failure(done):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    return done.stderr


def test_say(taught):
    assert taught("say", "--seed", "RYE", "-n", 2).stdout == "We bake rye bread!\n" * 2
    assert taught("say", "--as", "ann lee").stdout == "We bake rye bread!\n"
    raw = taught("say", "--raw", "--order", 1, "-n", 450).stdout.splitlines()
    assert (len(raw), set(raw)) == (450, {"We bake rye bread!", "owls hunt late", "猫が好き 🙂"})


def test_each_failure_is_one_sentence(taught):
    assert "“zzz”" in failure(taught("say", "--seed", "zzz", check=False))
    assert "'cy'" in failure(taught("say", "--as", "cy", check=False))
    assert "console:other" in failure(taught("say", "--channel", "other", check=False))
    assert "console:other" in failure(taught("export", "--channel", "other", check=False))
    assert "a key such as" in failure(taught("stats", "--channel", "discord:", check=False))
    assert "BACKTALK_MAX_MESSAGES" in failure(taught("stats", check=False, BACKTALK_MAX_MESSAGES="lots"))
    nowhere = f"redis://127.0.0.1:{free_port()}"
    assert "cannot be reached" in failure(taught("stats", check=False, BACKTALK_REDIS_URL=nowhere))


def test_stats(taught):
    counts = json.loads(taught("stats", "--json").stdout)
    assert (counts["messages"], counts["words"], counts["authors"]) == (3, 12, 3)
    assert taught("stats").stdout.startswith(
        "console:main: 3 messages, 12 words, 3 authors\n  top words: hunt (2)"
    )


def test_export_gives_back_what_was_imported(taught):
    assert exported(taught) == CHAT
    assert exported(taught, "--user", "bob") == [CHAT[1]]


def test_forget_asks_first_and_takes_only_an_exact_id(taught):
    assert "--yes" in failure(taught("forget", "--channel", "main", check=False))
    erase_bob = ("forget", "--channel", "main", "--user", "bob", "--yes")
    assert "Erased 1 message by bob from console:main in the embedded store" in taught(*erase_bob).stdout
    assert "No author has the id 'bob'" in failure(taught(*erase_bob, check=False))
    taught("import", "chat.jsonl")
    assert exported(taught) == [CHAT[0], CHAT[2]]
    assert "Erased 2 messages" in taught("forget", "--channel", "main", "--yes").stdout
    assert exported(taught) == []


def test_version(backtalk):
    assert backtalk("--version").stdout == f"backtalk {version('backtalk')}\n"


def test_one_person_is_exported_and_erased_everywhere(backtalk):
    lines = '{"author": "ann", "text": "owls hunt late"}\n{"author": "bob", "text": "we bake bread"}\n'
    for channel in ("discord:1", "matrix:!a:example.org"):
        backtalk("import", "-", "--channel", channel, stdin=lines)
    exported = map(json.loads, backtalk("export", "--all", "--user", "ann").stdout.splitlines())
    assert [(one["channel"][0], one["text"]) for one in exported] == [(key, "owls hunt late") for key in "dm"]
    for arguments in (
        ["--all"],
        [],
        ["--all", "--user", "Ann"],
        ["--all", "--user", "ann", "--channel", "x"],
    ):
        assert backtalk("forget", *arguments, "--yes", check=False).returncode == 1
    erased = backtalk("forget", "--all", "--user", "ann", "--yes").stdout
    assert erased.startswith("Erased 2 messages by ann from 2 channels")
    assert backtalk("export", "--all", "--user", "ann").stdout == ""
    assert len(backtalk("export", "--all", "--user", "bob").stdout.splitlines()) == 2


def test_the_terminal_teaches_no_room_whose_people_were_not_told(backtalk):
    room = ("--channel", "matrix:!a:example.org")
    backtalk("import", "-", *room, stdin="owls hunt late\n")
    assert "in the channel itself" in backtalk("chat", *room, stdin="!learn on\nwe bake bread\n").stdout
    assert "1 message," in backtalk("stats", *room).stdout


@pytest.mark.parametrize("command", [["chat"], ["import", "-"], ["say"], ["stats"]], ids=lambda one: one[0])
def test_a_mistyped_platform_makes_no_channel(backtalk, command):
    done = backtalk(*command, "--channel", "discrod:1", stdin="owls hunt late\n", check=False)
    assert "no platform called discrod" in done.stderr


async def test_stats_names_channels(bot, store, backtalk):
    await teach(bot, "owls hunt late")
    assert (
        "test:general (general): 1 message"
        in backtalk("stats", BACKTALK_DATA_DIR=store.config.data_dir).stdout
    )


def test_someone_known_only_to_a_plugin_can_be_erased(backtalk):
    dice = {"BACKTALK_PLUGINS": "examples.dice", "PYTHONPATH": Path(__file__).parents[2]}
    backtalk("chat", "--as", "zed", stdin="!roll\n", **dice)
    assert backtalk("forget", "--all", "--user", "zed", "--yes").stdout.startswith("Erased 0 messages by zed")
    assert (
        backtalk("chat", "--as", "zed", stdin="!roll last\n", **dice).stdout == "You have not rolled yet.\n"
    )


@pytest.mark.parametrize("where", [["--all"], ["--channel", "discord:1"]], ids=["everywhere", "one channel"])
def test_someone_who_is_not_held_yet_is_kept_out_of_a_later_import(backtalk, where):
    refusal = failure(backtalk("forget", *where, "--user", "ann", "--yes", check=False))
    assert "None from before now will be learned" in refusal
    backtalk("import", "-", "--channel", "discord:1", stdin="".join(json.dumps(one) + "\n" for one in CHAT))
    assert exported(backtalk, "--channel", "discord:1") == CHAT[1:]


def test_the_operator_can_opt_someone_out_for_good(backtalk):
    assert "opted them out" in backtalk("forget", "--all", "--user", "ann", "--optout", "--yes").stdout
    backtalk("chat", "--as", "ann", stdin="owls hunt late\n")
    assert backtalk("export", "--all", "--user", "ann").stdout == ""


def test_an_export_of_one_person_has_their_timers_and_plugin_data(backtalk):
    plugins = {
        "BACKTALK_PLUGINS": "examples.dice,examples.reminders",
        "PYTHONPATH": Path(__file__).parents[2],
    }
    for person in ("zed", "ann"):
        said = f"!roll\n!remind 1h feed the cat of {person}\nowls like {person}\n"
        backtalk("chat", "--as", person, stdin=said, **plugins)
    lines = backtalk("export", "--all", "--user", "zed").stdout
    entries = {entry.get("kind"): entry for entry in map(json.loads, lines.splitlines())}
    assert entries.keys() == {None, "timer", "plugin data"}
    assert entries["timer"]["data"] == "feed the cat of zed"
    assert "ann" not in lines.replace("channel", "")
    backtalk("import", "-", "--channel", "copy", stdin=lines)
    assert [one["text"] for one in exported(backtalk, "--channel", "copy")] == ["owls like zed"]
