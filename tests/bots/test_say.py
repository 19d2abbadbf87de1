"""`backtalk say`, answering and explaining. All chat here is made up."""

import pytest

CHAT = ["we like green tea", "they like green hats", "my llama plays the trombone", "a goose plays the fool"]


@pytest.fixture
def say(backtalk):
    backtalk("chat", stdin="\n".join(CHAT))
    return lambda *options, **checks: backtalk("say", *options, **checks)


def test_it_answers_and_explains(say):
    first, second = say("--to", "a llama!", "-n", 2).stdout.splitlines()
    assert "llama" in first
    assert second != first
    reply, first, *_ = say("--to", "a llama!", "--explain").stdout.split("\n\n")
    (score, text), *parts = [line.split(maxsplit=1) for line in first.splitlines()]
    assert text == reply
    assert "telling words" in [name for _, name in parts]
    assert float(score) == pytest.approx(sum(float(points) for points, _ in parts), abs=0.05)


@pytest.mark.parametrize(
    "options", [("--to", "hi", "--seed", "tea"), ("--to", "hi", "--raw"), ("--raw", "--explain")]
)
def test_options_that_do_not_go_together_are_refused(backtalk, options):
    done = backtalk("say", *options, check=False)
    assert done.returncode == 1
    assert options[0] in done.stderr
