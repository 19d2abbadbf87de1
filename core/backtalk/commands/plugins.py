"""Gathering what modules declare. The Markov bot is loaded like any other plugin."""

import sys
import traceback
from collections.abc import Iterable
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any

from backtalk.commands import builtin
from backtalk.commands.declaration import Hook, Listener
from backtalk.commands.timers import Timer
from backtalk.errors import BacktalkError
from backtalk.grammar.command import Command, DeclarationError, place
from backtalk.rules.setting import Setting
from backtalk.rules.settings import CORE_SETTINGS, RESERVED

ENTRY_POINTS = "backtalk.plugins"

DECLARED = (Command, Listener, Timer, Hook, Setting)


class Plugins:
    def __init__(self, modules: Iterable[ModuleType | str]) -> None:
        self.commands: dict[str, Command] = {}
        self.listeners: list[Listener] = []
        self.timers: dict[tuple[str, str], Timer] = {}
        """By plugin and name."""
        self.hooks: list[Hook] = []
        self.settings: dict[str, Setting[Any]] = {
            one.name: one for one in CORE_SETTINGS if not one.overridable
        }
        self.owners: dict[object, str] = {}
        """The name of the plugin that each came from, under which its data is kept."""
        for module in (*modules, builtin):
            self._gather(_load(module) if isinstance(module, str) else module)
        for setting in CORE_SETTINGS:
            self.settings.setdefault(setting.name, setting)
        if self.commands["set"] is builtin.set_:
            self.commands["set"] = builtin.set_.with_choices("name", self.settings)
            self.owners[self.commands["set"]] = builtin.__name__

    def _gather(self, module: ModuleType) -> None:
        members = [getattr(module, name) for name in getattr(module, "__all__", vars(module))]
        declared = [value for value in members if isinstance(value, DECLARED)]
        if not declared:
            raise BacktalkError(f"The plugin {module.__name__} has no @command or @listen function.")
        for item in declared:
            if item not in self.owners:
                self.owners[item] = module.__name__
                self._add(item, module.__name__)

    def _add(self, item: object, plugin: str) -> None:
        match item:
            case Listener():
                self.listeners.append(item)
            case Hook():
                self.hooks.append(item)
            case Timer():
                if self.timers.setdefault((plugin, item.name), item) is not item:
                    raise DeclarationError(item.handler, f"the timer `{item.name}` is declared twice")
            case Setting():
                is_taken = self.settings.setdefault(item.name, item) is not item
                if item.name in RESERVED or (is_taken and not item.overridable):
                    raise BacktalkError(
                        f"The plugin {plugin} declares a setting whose name, {item.name}, is taken."
                    )
            case Command(parent=None):
                rival = self.commands.setdefault(item.name, item)
                if rival is not item and not item.overridable:
                    raise DeclarationError(
                        item.handler, f"`{item.name}` is also declared at {place(rival.handler)}"
                    )
                self.owners |= dict.fromkeys(item.family(), plugin)


def _load(name: str) -> ModuleType:
    """An installed plugin by its entry point, or else a module, which may be in the working folder."""
    if "" not in sys.path:
        sys.path.append("")
    target = next((entry.module for entry in entry_points(group=ENTRY_POINTS, name=name)), name)
    try:
        return import_module(target)
    except BacktalkError:
        raise
    except Exception as failure:
        frames = [frame for frame in traceback.extract_tb(failure.__traceback__) if frame.name == "<module>"]
        spot = failure if isinstance(failure, SyntaxError) else frames[-1] if frames else None
        where = f" at {spot.filename}:{spot.lineno}" if spot else ""
        problem = failure.msg if isinstance(failure, SyntaxError) else str(failure) or type(failure).__name__
        raise BacktalkError(f"The plugin {name} did not load{where}: {problem}.") from None
