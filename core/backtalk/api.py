"""Everything that `from backtalk import ...` offers."""

from backtalk.adapter import Adapter, Host, Page, Reply
from backtalk.commands.context import Context
from backtalk.commands.declaration import command, listen
from backtalk.config import Config, EnvSettings
from backtalk.engine import Engine
from backtalk.errors import BacktalkError, NothingToSayError, UsageError
from backtalk.events import (
    Channel,
    Deleted,
    Edited,
    Event,
    Forgotten,
    Invoked,
    Joined,
    Lost,
    Message,
    Moved,
    Reacted,
    ThreadDeleted,
    User,
)
from backtalk.grammar.command import Command
from backtalk.grammar.parameters import Rest
from backtalk.library import MarkovChain, open_chain
from backtalk.redis.notes import Notes
from backtalk.retrying import retry
from backtalk.settings import SettingName
from backtalk.store.erasure import Selection
from backtalk.store.learning import LimitReachedError
from backtalk.store.room import Room
from backtalk.store.store import Store
from backtalk.text.cleaning import is_command
from backtalk.text.counting import counted
from backtalk.text.wordlist import plain_form

__all__ = [  # noqa: RUF022 - by purpose
    # Writing a plugin
    "command", "listen", "Context", "Rest", "Notes", "BacktalkError", "UsageError",
    # What happens in chat
    "Channel", "User", "Event", "Message", "Invoked", "Edited", "Deleted", "ThreadDeleted",
    "Reacted", "Joined", "Moved", "Lost", "Forgotten",
    # Working with a channel's chain and rules
    "Room", "Selection", "SettingName", "NothingToSayError", "LimitReachedError",
    "counted", "is_command", "retry", "plain_form",
    # Writing an adapter, and running a bot
    "Adapter", "Host", "Reply", "Page", "Command", "EnvSettings", "Config", "Engine", "Store",
    # The chain without a bot
    "open_chain", "MarkovChain",
]  # fmt: skip
