"""The Markov bot: a plugin like any other."""

from backtalk_bots.markov.backfill import backfill, resume_backfill
from backtalk_bots.markov.forgetting import forget, optin, optout, privacy
from backtalk_bots.markov.moderation import block, ignore, learn, set_, unblock, unignore
from backtalk_bots.markov.status import greet, settings, stats
from backtalk_bots.markov.talk import answer, join_in, mimic, say, seed

__all__ = [  # noqa: RUF022 - in the order of the help
    "say", "seed", "mimic", "stats", "settings", "privacy", "forget", "optout", "optin",
    "learn", "block", "unblock", "ignore", "unignore", "set_", "backfill",
    "answer", "join_in", "greet", "resume_backfill",
]  # fmt: skip
