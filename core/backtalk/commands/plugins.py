"""Gathering commands and listeners from modules. The Markov bot is loaded like any other plugin."""

import sys
import traceback
from collections.abc import Iterable
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType

from backtalk.commands import builtin
from backtalk.commands.declaration import Listener
from backtalk.errors import BacktalkError
from backtalk.grammar.command import Command, DeclarationError, place

ENTRY_POINTS = "backtalk.plugins"


class Plugins:
    def __init__(self, modules: Iterable[ModuleType | str]) -> None:
        self.commands: dict[str, Command] = {}
        self.listeners: list[Listener] = []
        self.owners: dict[Command | Listener, str] = {}
        """The name of the plugin that each came from, under which its data is kept."""
        for module in (*modules, builtin):
            self._gather(_load(module) if isinstance(module, str) else module)

    def _gather(self, module: ModuleType) -> None:
        members = [getattr(module, name) for name in getattr(module, "__all__", vars(module))]
        declared = [value for value in members if isinstance(value, Command | Listener)]
        if not declared:
            raise BacktalkError(f"The plugin {module.__name__} has no @command or @listen function.")
        for item in declared:
            if item in self.owners:
                continue
            self.owners[item] = module.__name__
            if isinstance(item, Listener):
                self.listeners.append(item)
            elif item.parent is None:
                if rival := self.commands.get(item.name):
                    raise DeclarationError(
                        item.handler, f"`{item.name}` is also declared at {place(rival.handler)}"
                    )
                self.commands[item.name] = item
                self.owners |= dict.fromkeys(item.family(), module.__name__)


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
