"""The embedded server's private folder: its data, its locks, its log and its socket."""

import contextlib
import hashlib
import os
from io import FileIO
from pathlib import Path
from typing import Literal

from backtalk.errors import StoreUnavailableError
from backtalk.redis.embedded.files import DataFiles
from backtalk.redis.embedded.watchdog import SOCKET

LONGEST_SOCKET_PATH = 103  # On macOS; Linux allows 107 bytes.


class Folder:
    def __init__(self, data_dir: Path) -> None:
        self.path = Path(os.path.realpath(data_dir.expanduser() / "store"))
        self.log = self.path / "server.log"
        self.data = DataFiles(self.path / "data")
        self._link: Path | None = None
        if len(bytes(self.path / SOCKET)) > LONGEST_SOCKET_PATH:
            # The socket stays here, and a short link leads to it. TMPDIR can itself be too long.
            digest = hashlib.sha256(bytes(self.path)).hexdigest()[:32]
            self._link = Path(f"/tmp/backtalk-{os.geteuid()}-{digest}")
        self.socket = (self._link or self.path) / SOCKET

    def prepare(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.mkdir(mode=0o700, exist_ok=True)
        _require_own(self.path)
        self.path.chmod(0o700)

    def open_lock(self, name: Literal["users", "server", "watchdog"]) -> FileIO:
        return FileIO(os.open(self.path / f"{name}.lock", os.O_RDWR | os.O_CREAT, 0o600), "r+")

    def still_has(self, users_lock: FileIO) -> bool:
        path = self.path / "users.lock"
        return path.exists() and os.path.samestat(path.stat(), os.fstat(users_lock.fileno()))

    def link(self) -> None:
        if self._link:
            with contextlib.suppress(FileExistsError):
                self._link.symlink_to(self.path)
            _require_own(self._link)

    def unlink(self) -> None:
        if self._link:
            self._link.unlink(missing_ok=True)

    def read_log(self) -> str:
        return self.log.read_text(errors="replace").strip()

    def remove_unfinished_rewrites(self) -> None:
        """The server never does, and they hold text that may be erased later."""
        for leftover in self.path.glob("temp-*"):
            leftover.unlink(missing_ok=True)


def _require_own(path: Path) -> None:
    if path.lstat().st_uid != os.geteuid():
        raise StoreUnavailableError(
            f"The embedded store cannot use {path}, which belongs to another user:"
            " run Backtalk as that user, or set BACKTALK_DATA_DIR."
        )
