"""Everything that `from backtalk import ...` offers."""

from backtalk.adapter import Adapter, Host, Page, Reply
from backtalk.commands.context import Context
from backtalk.commands.declaration import Command, command, listen
from backtalk.commands.parameters import Rest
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
    ThreadDeleted,
    User,
)
from backtalk.library import MarkovChain, open_chain
from backtalk.store.erasure import Selection
from backtalk.store.room import Room
from backtalk.store.store import Store

__all__ = [
    "Adapter", "BacktalkError", "Channel", "Command", "Config", "Context", "Deleted", "Edited", "Engine",
    "EnvSettings", "Event", "Forgotten", "Host", "Invoked", "Joined", "Lost", "MarkovChain", "Message",
    "Moved", "NothingToSayError", "Page", "Reply", "Rest", "Room", "Selection", "Store", "ThreadDeleted",
    "UsageError", "User", "command", "listen", "open_chain",
]  # fmt: skip
