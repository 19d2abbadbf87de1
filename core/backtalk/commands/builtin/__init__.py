"""The commands that every bot has. Any engine can learn, so any engine can be told to forget."""

from backtalk.commands.builtin.choosing import drop_picks
from backtalk.commands.builtin.confirming import cancel, confirm
from backtalk.commands.builtin.exporting import mydata
from backtalk.commands.builtin.forgetting import forget
from backtalk.commands.builtin.helping import help_
from backtalk.commands.builtin.rights import drop_timers, optin, optout, privacy
from backtalk.commands.builtin.setting import set_, settings
from backtalk.commands.builtin.sharing import unshare
from backtalk.commands.builtin.tracing import why

__all__ = [  # noqa: RUF022 - in the order of the help
    "settings", "privacy", "mydata", "forget", "optout", "optin", "why", "set_", "unshare", "help_",
    "confirm", "cancel", "drop_timers", "drop_picks",
]  # fmt: skip
