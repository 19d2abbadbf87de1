"""Everything that `from backtalk import ...` offers."""

from backtalk.adapter import Adapter, Host, Page, Reply
from backtalk.browsing.corpus import Corpus, Word
from backtalk.commands.bot import Bot
from backtalk.commands.builtin.rights import ways_out
from backtalk.commands.builtin.scopes import Scope, rooms_in, tally
from backtalk.commands.context import Context
from backtalk.commands.declaration import command, listen, on_start, on_stop
from backtalk.commands.timers import Alarm, Timer, timer
from backtalk.config import Config, EnvSettings
from backtalk.engine import Engine
from backtalk.errors import BacktalkError, NothingToSayError, UsageError
from backtalk.events import (
    Attachment,
    Banned,
    Channel,
    Chosen,
    Deleted,
    Edited,
    Event,
    Followed,
    Forgotten,
    Identified,
    Invoked,
    Joined,
    Lost,
    MemberJoined,
    MemberLeft,
    Message,
    Moved,
    Passed,
    Pressed,
    Reacted,
    ThreadDeleted,
    Unreacted,
    User,
    Withdrawn,
)
from backtalk.files import File
from backtalk.grammar.command import Command
from backtalk.grammar.parameters import Rest
from backtalk.learning.batch import LimitReachedError
from backtalk.library import MarkovChain, open_chain
from backtalk.markdown import Markdown, Renderer
from backtalk.privacy.selection import Selection
from backtalk.redis.notes import Notes
from backtalk.retrying import retry
from backtalk.room import Room
from backtalk.rules.setting import Setting
from backtalk.speech.sentence import Sentence, Source
from backtalk.store import Store
from backtalk.text.counting import counted
from backtalk.text.durations import format_duration
from backtalk.text.lists import read_list
from backtalk.text.naming import without_name
from backtalk.text.prefixes import is_command
from backtalk.text.tokens import UNSPACED_LETTER
from backtalk.text.wordlist import listed_form

__all__ = [  # noqa: RUF022 - by purpose
    # Writing a plugin
    "command", "listen", "timer", "on_start", "on_stop", "Setting", "Context", "Bot", "Rest", "Scope",
    "Notes", "Timer", "Alarm", "Markdown", "File", "BacktalkError", "UsageError",
    # What happens in chat
    "Channel", "User", "Event", "Message", "Invoked", "Edited", "Deleted", "Reacted", "ThreadDeleted",
    "Joined", "Moved", "Lost", "Forgotten", "Followed", "Withdrawn", "Passed", "Identified",
    "Attachment", "Unreacted", "Pressed", "Chosen", "MemberJoined", "MemberLeft", "Banned",
    # Working with a channel's chain and rules
    "Room", "Corpus", "Word", "Sentence", "Source", "Selection", "NothingToSayError", "LimitReachedError",
    "counted", "format_duration", "is_command", "listed_form", "read_list", "retry", "ways_out",
    "without_name", "rooms_in", "tally", "UNSPACED_LETTER",
    # Writing an adapter, and running a bot
    "Adapter", "Host", "Reply", "Page", "Renderer", "Command", "EnvSettings", "Config", "Engine", "Store",
    # The chain without a bot
    "open_chain", "MarkovChain",
]  # fmt: skip
