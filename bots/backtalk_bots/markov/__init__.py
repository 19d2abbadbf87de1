"""The Markov bot: a plugin like any other."""

from backtalk_bots.markov.backfill import backfill, resume_backfill
from backtalk_bots.markov.lists import block, ignore, unblock, unignore
from backtalk_bots.markov.status import greet, stats
from backtalk_bots.markov.switch import learn
from backtalk_bots.markov.talk import answer, explain_direct, mimic, say, seed
from backtalk_bots.markov.unasked import CHANCE, COOLDOWN, EVERY, await_next_turn, join_in, speak_up

__all__ = [  # noqa: RUF022 - in the order of the help
    "say", "seed", "mimic", "stats", "learn", "block", "unblock", "ignore", "unignore", "backfill",
    "CHANCE", "COOLDOWN", "EVERY",
    "answer", "explain_direct", "join_in", "await_next_turn", "speak_up", "greet", "resume_backfill",
]  # fmt: skip
