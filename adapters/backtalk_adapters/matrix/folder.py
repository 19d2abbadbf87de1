"""The private folders that hold the bot's login, keys and place in the timeline."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from backtalk.errors import BacktalkError

Model = TypeVar("Model", bound=BaseModel)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def within(self, name: str) -> Self:
        """A subfolder. The homeserver chooses its name, so that is escaped."""
        return type(self)(self.path / quote(name, safe="").replace(".", "%2E"))

    def private_file(self, name: str) -> Path:
        for folder in reversed([self.path, *self.path.parents]):
            if not folder.is_dir():
                folder.mkdir(mode=0o700, exist_ok=True)
        (self.path / name).touch(mode=0o600)
        return self.path / name

    def load(self, name: str, model: type[Model]) -> Model | None:
        try:
            return model.model_validate_json((self.path / name).read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise self._damaged(name) from None

    def save(self, name: str, value: BaseModel) -> None:
        """Whatever happens meanwhile, the file holds the old value or the new."""
        draft = self.private_file(f"{name}.new")
        with draft.open("w", encoding="utf-8") as file:
            file.write(value.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path / name)

    def database(self, name: str, table: str) -> sqlite3.Connection:
        """A database of one table, where each statement is saved at once but none waits for the disk."""
        database = sqlite3.connect(self.private_file(name), isolation_level=None)
        try:
            database.executescript(
                f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE IF NOT EXISTS {table}"
            )
        except sqlite3.DatabaseError:
            database.close()
            raise self._damaged(name) from None
        return database

    def _damaged(self, name: str) -> BacktalkError:
        return BacktalkError(f"{self.path / name} is damaged: restore it, or delete it.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Two processes on one device would ruin its keys. SQLite's lock works on every system."""
        with closing(sqlite3.connect(self.private_file("lock"), timeout=1)) as lock:
            self.path.chmod(0o700)
            try:
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                raise BacktalkError(
                    f"Another Matrix bot is using {self.path}: stop it, or set BACKTALK_DATA_DIR."
                ) from None
            yield
