"""Games and toys for the Markov bot. It is loaded last, and its names give way to other plugins'."""

from backtalk_bots.play.butting_in import ANYWHERE, butt_in, hush
from backtalk_bots.play.guessing import drop_round, erase_player, guess, note_guess, watch_round
from backtalk_bots.play.reacting import REACTIONS, react
from backtalk_bots.play.stories import story

__all__ = [  # noqa: RUF022 - in the order of the help
    "story", "guess", "hush", "ANYWHERE", "REACTIONS",
    "butt_in", "react", "note_guess", "watch_round", "drop_round", "erase_player",
]  # fmt: skip
