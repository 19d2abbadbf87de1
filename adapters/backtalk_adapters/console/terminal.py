"""A person at a keyboard: line editing, completion, history and colour."""

import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from shutil import get_terminal_size

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import ANSI, FormattedText, to_formatted_text
from rich.console import Console
from rich.text import Text

from backtalk import Command
from backtalk_adapters.console.styles import Plain, Styled

COMMAND_SO_FAR = re.compile(r"[^\w\s]+([\w -]*)")


class Terminal:
    read_ahead = 1
    renderer: Plain = Styled()

    def __init__(self, user: str, bot: str, welcome: str) -> None:
        self._label = f"{bot}> "
        self._welcome = welcome
        # History stays in memory: a file would keep text that the bot has promised to erase.
        self._session: PromptSession[str] = PromptSession(
            FormattedText([("bold ansicyan", f"{user}> ")]),
            complete_while_typing=False,
            reserve_space_for_menu=4,
            interrupt_exception=EOFError,
        )

    async def lines(self, commands: Sequence[Command]) -> AsyncIterator[str]:
        self._session.completer = CommandCompleter(commands)
        print_formatted_text(_wrapped(self._welcome, "italic"))
        with suppress(EOFError):
            while True:
                yield await self._session.prompt_async(handle_sigint=False)

    def show(self, text: str, generated: bool) -> None:
        shown = _wrapped(text, "ansigreen" if generated else "", indent=len(self._label))
        print_formatted_text(FormattedText([("bold ansimagenta", self._label), *shown]))

    def close(self) -> None:
        pass


class CommandCompleter(Completer):
    def __init__(self, commands: Sequence[Command]) -> None:
        self._commands = [member for command in commands for member in command.family()]

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        if typed := COMMAND_SO_FAR.fullmatch(document.text_before_cursor.lower()):
            for command in self._commands:
                if command.full_name.startswith(typed[1]):
                    yield Completion(command.full_name, -len(typed[1]), display_meta=command.summary)


def _wrapped(text: str, style: str, indent: int = 0) -> FormattedText:
    """Text with styles in it, broken into lines that fit. All but the first are indented."""
    width = max(get_terminal_size().columns - 1 - indent, indent, 1)
    console = Console(width=width, force_terminal=True, color_system="standard")
    with console.capture() as lines:
        console.print(Text.from_ansi(text), end="")
    return to_formatted_text(ANSI(lines.get().replace("\n", "\n" + " " * indent)), style)
