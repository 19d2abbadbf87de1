"""A second process for an import. It sifts the texts, which is a third of Python's work."""

import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import get_context, parent_process
from threading import Thread


@contextmanager
def second_process() -> Iterator[Executor | None]:
    """A pool of one process, or None if the system will not start one.

    Enter it before opening the store. On Linux it forks, to save loading everything twice, and a fork must
    inherit neither threads nor the embedded server's locks.
    """
    context = get_context("fork" if sys.platform == "linux" else "spawn")
    with ExitStack() as stack:
        started = None
        with suppress(OSError, NotImplementedError):
            pool = stack.enter_context(ProcessPoolExecutor(1, context, _follow_parent))
            pool.submit(int)  # It starts with its first task.
            started = pool
        yield started


def _follow_parent() -> None:
    """Leave Ctrl-C to the importing process, and end with that, even if it is killed."""

    def exit_after_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=exit_after_parent, daemon=True).start()
