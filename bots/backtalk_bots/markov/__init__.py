"""The Markov bot: a plugin like any other."""

from backtalk_bots.markov.backfill import backfill, resume_backfill
from backtalk_bots.markov.forgetting import forget
from backtalk_bots.markov.lists import block, ignore, unblock, unignore
from backtalk_bots.markov.rights import optin, optout, privacy
from backtalk_bots.markov.status import greet, stats
from backtalk_bots.markov.switch import learn
from backtalk_bots.markov.talk import answer, join_in, mimic, say, seed
from backtalk_bots.markov.tuning import set_, settings

__all__ = [  # noqa: RUF022 - in the order of the help
    "say", "seed", "mimic", "stats", "settings", "privacy", "forget", "optout", "optin",
    "learn", "block", "unblock", "ignore", "unignore", "set_", "backfill",
    "answer", "join_in", "greet", "resume_backfill",
]  # fmt: skip
